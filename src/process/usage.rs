//! What the kernel has counted of a child and of the children that it waited for.

use std::mem::MaybeUninit;

use rustix::process::Pid;

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub user_s: f64,
    pub system_s: f64,
    pub page_faults: i64,
    /// Voluntary context switches.
    pub waits: i64,
    peak_kib: i64,
}

impl Usage {
    /// Leaves the child to be reaped. `None` unless it has exited.
    #[expect(
        unsafe_code,
        reason = "only the raw system call gives the usage without reaping"
    )]
    pub(super) fn of_exited(child: Pid) -> Option<Self> {
        let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
        let mut usage = MaybeUninit::<libc::rusage>::zeroed();
        let (pid, options) = (
            child.as_raw_pid(),
            libc::WEXITED | libc::WNOWAIT | libc::WNOHANG,
        );
        // SAFETY: the kernel writes only to the two structures, which are valid when all zero.
        let (status, usage) = unsafe {
            let status = libc::syscall(
                libc::SYS_waitid,
                libc::P_PID,
                pid,
                info.as_mut_ptr(),
                options,
                usage.as_mut_ptr(),
            );
            (status, usage.assume_init())
        };
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        (status == 0 && usage.ru_maxrss > 0).then(|| Usage {
            user_s: seconds(usage.ru_utime),
            system_s: seconds(usage.ru_stime),
            page_faults: (usage.ru_minflt + usage.ru_majflt) as _,
            waits: usage.ru_nvcsw as _,
            peak_kib: usage.ru_maxrss as _,
        })
    }

    /// The peak of resident memory. Linux starts a child's peak at its parent's, so below ours
    /// the pages that it touched are the better guide.
    pub fn memory_bytes(&self) -> i64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let own = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let own_kib = own.and_then(|line| line.split_whitespace().next()?.parse().ok());
        let touched = self.page_faults * rustix::param::page_size() as i64;
        // The kernel's count of resident pages is not exact.
        match own_kib.is_some_and(|own: i64| self.peak_kib <= own + own / 8) {
            true => touched.min(self.peak_kib << 10),
            false => self.peak_kib << 10,
        }
    }
}
