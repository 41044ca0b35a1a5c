//! Tells which files a command has opened.

use std::io;
use std::mem::MaybeUninit;
use std::path::PathBuf;

use rustix::fs::inotify;

pub struct Readers {
    events: std::os::fd::OwnedFd,
    unread: Vec<(i32, PathBuf)>,
}

impl Readers {
    pub fn watch(files: Vec<PathBuf>) -> io::Result<Self> {
        let events = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC)?;
        let once = inotify::WatchFlags::OPEN | inotify::WatchFlags::ONESHOT;
        let watched = files
            .into_iter()
            .map(|path| Ok((inotify::add_watch(&events, &path, once)?, path)));
        let unread = watched.collect::<io::Result<_>>()?;
        Ok(Readers { events, unread })
    }

    pub fn unread(mut self) -> Vec<PathBuf> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        while let Ok(event) = reader.next() {
            if event.events().contains(inotify::ReadFlags::QUEUE_OVERFLOW) {
                return Vec::new();
            }
            self.unread.retain(|(watch, _)| *watch != event.wd());
        }
        self.unread.into_iter().map(|(_, path)| path).collect()
    }
}
