//! Version 1 of the attach protocol, which `jmap`, `jstack` and `jcmd` speak.
//!
//! A tool leaves a file and sends SIGQUIT, and the VM then listens on a socket that only its own user may use.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::Uid;

use super::commands;
use crate::state::error::INTERNAL;
use crate::state::{Result, Thread, Thrown};

/// The version, the command and three arguments.
const REQUEST_PARTS: usize = 5;
const MAX_REQUEST_BYTES: u64 = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(10);
const WRONG_VERSION: i32 = 101;

static LISTENING: AtomicBool = AtomicBool::new(false);

fn socket_path() -> PathBuf {
    format!("/tmp/.java_pid{}", std::process::id()).into()
}

pub(super) fn withdraw() {
    if LISTENING.load(Ordering::Relaxed) {
        _ = std::fs::remove_file(socket_path());
    }
}

/// Lets a tool attach if one has asked, and otherwise prints the threads' stacks.
pub fn on_quit_signal(thread: &mut Thread) -> Result<()> {
    let request = format!(".attach_pid{}", std::process::id());
    let is_own =
        |path: PathBuf| path.symlink_metadata().is_ok_and(|metadata| metadata.uid() == Uid::effective().as_raw());
    let is_asked = [Path::new("."), Path::new("/tmp")].into_iter().any(|folder| is_own(folder.join(&request)));
    if !(is_asked && thread.vm.options.runtime.attach) {
        let stacks = commands::print_threads(thread);
        _ = thread.blocking(|| std::io::stdout().write_all(stacks.as_bytes()));
        return Ok(());
    }
    if LISTENING.swap(true, Ordering::Relaxed) && socket_path().exists() {
        return Ok(());
    }
    let listener = listen().map_err(|error| Thrown::new(INTERNAL, format!("cannot listen for tools: {error}")))?;
    thread.start_daemon("Attach Listener", move |thread| {
        while let Ok((stream, _)) = thread.blocking(|| listener.accept()) {
            // A tool that goes away loses only its own answer.
            _ = thread.scope(|thread| serve(thread, &stream));
        }
        Ok(())
    })
}

/// The socket gets its name only once its permissions are right.
fn listen() -> std::io::Result<UnixListener> {
    let unready = socket_path().with_extension("tmp");
    _ = std::fs::remove_file(&unready);
    let listener = UnixListener::bind(&unready)?;
    std::fs::set_permissions(&unready, PermissionsExt::from_mode(0o600))?;
    std::fs::rename(unready, socket_path()).map(|()| listener)
}

fn serve(thread: &mut Thread, mut stream: &UnixStream) -> std::io::Result<()> {
    if getsockopt(stream, PeerCredentials)?.uid() != Uid::effective().as_raw() {
        return Ok(());
    }
    stream.set_read_timeout(Some(PATIENCE))?;
    let parts = BufReader::new(stream.take(MAX_REQUEST_BYTES)).split(0).take(REQUEST_PARTS);
    let parts: std::io::Result<Vec<String>> =
        thread.blocking(|| parts.map(|part| Ok(String::from_utf8_lossy(&part?).into())).collect());
    let (status, text) = match &parts?[..] {
        [version, operation, arguments @ ..] if version == "1" => match commands::run(thread, operation, arguments) {
            Ok(text) => (0, text),
            Err(text) => (-1, text),
        },
        _ => (WRONG_VERSION, String::new()),
    };
    thread.blocking(|| write!(stream, "{status}\n{text}"))
}
