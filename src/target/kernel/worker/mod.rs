//! The inside of a worker process: it answers requests until its input closes.

mod checker;
mod expectation;
mod resident;
mod session;
mod signature;
mod timing;

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, process, thread};

use super::driver::{Cuda, Driver, OpenCl};
use super::protocol::{Job, Reply, Request, Stage, Trouble};
use crate::spec::Api;
use session::Session;

/// The variable that makes this program a worker.
pub(super) const MARK: &str = "TUNEWRIGHT_WORKER";

/// Reports a stage to the runner.
type Announce<'a> = &'a dyn Fn(Stage);

static MAIN_SERVES: AtomicBool = AtomicBool::new(false);

/// Call this first in the `main` of a program that tunes a [`Kernel`](crate::Kernel).
///
/// Kernels run in worker processes, which are copies of that program. In those this never
/// returns, and otherwise it returns at once.
pub fn serve_if_worker() {
    if env::var_os(MARK).is_some() {
        process::exit(serve().map_or(1, |()| 0));
    }
    // On another thread, such as a test's, a copy might do anything else before it gets here.
    MAIN_SERVES.fetch_or(thread::current().name() == Some("main"), Ordering::Relaxed);
}

/// Otherwise each copy would run all of `main`, and start copies of its own.
pub fn can_start_workers() -> bool {
    MAIN_SERVES.load(Ordering::Relaxed)
}

fn serve() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let send = |reply: &Reply| {
        (&socket).write_all(format!("{}\n", serde_json::to_string(reply)?).as_bytes())
    };
    let announce = |stage| drop(send(&Reply::Stage(stage)));
    let (mut opencl, mut cuda) = (None, None);
    for line in BufReader::new(&socket).lines() {
        let request: Request = serde_json::from_str(&line?)?;
        let (Request::List(api)
        | Request::Build(Job { api, .. })
        | Request::Run {
            job: Job { api, .. },
            ..
        }) = request;
        let answer = match api {
            Api::OpenCl => answer::<OpenCl>(&mut opencl, &request, &announce),
            Api::Cuda => answer::<Cuda>(&mut cuda, &request, &announce),
        };
        send(&answer.unwrap_or_else(Reply::Trouble))?;
    }
    Ok(())
}

fn answer<D: Driver>(
    session: &mut Option<Session<D>>,
    request: &Request,
    announce: Announce,
) -> Result<Reply, Trouble> {
    let (job, warm_up) = match request {
        Request::List(_) => return D::devices().map(Reply::Devices),
        Request::Build(job) => (job, None),
        Request::Run { job, warm_up } => (job, Some(*warm_up)),
    };
    let session = match session {
        Some(session) => session,
        None => session.insert(Session::open(job)?),
    };
    match warm_up {
        None => session
            .build(job, announce)
            .map(|seconds| Reply::Built { seconds }),
        Some(warm_up) => session.run(job, warm_up, announce).map(Reply::Ran),
    }
}
