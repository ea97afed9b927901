//! Process facts from the macOS kernel. Each call asks about one thing of one process.

use super::Status;
use super::macos_records::{self as records, Region};
use nix::errno::Errno;
use nix::libc::{self, c_int};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::time::Duration;

const PROC_PIDFDVNODEPATHINFO: c_int = 2;
const PROC_PIDFDSOCKETINFO: c_int = 3;
/// Skips regions without a file, and so does not count the pages of a JVM's heap.
const PROC_PIDREGIONPATHINFO2: c_int = 22;

unsafe extern "C" {
    /// Fills in the numerator and the denominator that turn ticks into nanoseconds.
    fn mach_timebase_info(ratio: &mut [u32; 2]) -> c_int;
}

/// `T` is the plain struct that this `flavor` fills in.
fn info<T: Copy>(pid: u32, flavor: c_int, argument: u64) -> Result<T, Errno> {
    let size = size_of::<T>() as c_int;
    Errno::clear();
    // SAFETY: these structs hold only numbers, and the kernel writes no more than `size` bytes.
    unsafe {
        let mut value: T = std::mem::zeroed();
        match libc::proc_pidinfo(
            pid as c_int,
            flavor,
            argument,
            (&raw mut value).cast(),
            size,
        ) {
            written if written == size => Ok(value),
            _ => Err(Errno::last()),
        }
    }
}

pub fn all_ids() -> Vec<u32> {
    // SAFETY: without a buffer it only counts.
    let count = unsafe { libc::proc_listallpids(null_mut(), 0) };
    let mut ids = vec![0u32; count.max(0) as usize + 256];
    let size = size_of_val(&ids[..]) as c_int;
    // SAFETY: it writes no more than `size` bytes.
    let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), size) };
    ids.truncate(count.max(0) as usize);
    ids
}

/// The kernel tells this only of the user's own processes.
pub(super) fn status(pid: u32) -> Option<Status> {
    let all: libc::proc_taskallinfo = info(pid, libc::PROC_PIDTASKALLINFO, 0).ok()?;
    let mut ratio = [1, 1];
    // SAFETY: the array has the layout of `mach_timebase_info_data_t`.
    unsafe { mach_timebase_info(&mut ratio) };
    let ticks = u128::from(all.ptinfo.pti_total_user) + u128::from(all.ptinfo.pti_total_system);
    let nanos = ticks * u128::from(ratio[0]) / u128::from(ratio[1].max(1));
    (all.pbsd.pbi_status != libc::SZOMB).then_some(Status {
        start_time: all.pbsd.pbi_start_tvsec,
        parent: all.pbsd.pbi_ppid,
        cpu: Duration::from_nanos(nanos as u64),
    })
}

pub fn is_ours(pid: u32) -> bool {
    let found = info::<libc::proc_bsdinfo>(pid, libc::PROC_PIDTBSDINFO, 0);
    found.is_ok_and(|found| found.pbi_uid == nix::unistd::geteuid().as_raw())
}

fn arguments(pid: u32) -> Option<(Vec<String>, Vec<String>)> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid as c_int];
    let mut read = |into: *mut u8, mut size: usize| {
        // SAFETY: it writes no more than `size` bytes, and without a buffer it only measures.
        let result =
            unsafe { libc::sysctl(name.as_mut_ptr(), 3, into.cast(), &mut size, null_mut(), 0) };
        (result == 0).then_some(size)
    };
    // A buffer that is too small gets the record's end and not its start, so this one has room.
    let mut record = vec![0; read(null_mut(), 0)? + 4096];
    let size = read(record.as_mut_ptr(), record.len())?;
    records::arguments(record.get(..size)?)
}

pub fn command_line(pid: u32) -> Vec<String> {
    arguments(pid).unwrap_or_default().0
}

pub fn environment(pid: u32) -> Vec<String> {
    arguments(pid).unwrap_or_default().1
}

pub fn mapped_files(pid: u32) -> Vec<PathBuf> {
    let walk = |flavor| {
        records::mapped_files(|from| {
            match info::<libc::proc_regionwithpathinfo>(pid, flavor, from) {
                Ok(found) => {
                    let (place, path) = (found.prp_prinfo, found.prp_vip.vip_path);
                    let path: Vec<_> = path.as_flattened().iter().map(|&byte| byte as u8).collect();
                    Region::Found(
                        place.pri_address.saturating_add(place.pri_size),
                        records::path(&path),
                    )
                }
                Err(Errno::EINVAL) => Region::NoMore,
                Err(_) => Region::Failed,
            }
        })
    };
    // Apple has not published the quick way, so the slow one stands behind it.
    Some(walk(PROC_PIDREGIONPATHINFO2))
        .filter(|files| !files.is_empty())
        .unwrap_or_else(|| walk(libc::PROC_PIDREGIONPATHINFO))
}

/// The record of this `flavor` for each of the process's descriptors of this `kind`.
fn descriptors<const SIZE: usize>(pid: u32, kind: c_int, flavor: c_int) -> Vec<[u8; SIZE]> {
    let list = |into: *mut [c_int; 2], size: usize| {
        // SAFETY: it writes no more than `size` bytes, and without a buffer it only measures.
        let size = unsafe {
            libc::proc_pidinfo(
                pid as c_int,
                libc::PROC_PIDLISTFDS,
                0,
                into.cast(),
                size as c_int,
            )
        };
        size.max(0) as usize / size_of::<libc::proc_fdinfo>()
    };
    let mut all = vec![[0; 2]; list(null_mut(), 0) + 64];
    let count = list(all.as_mut_ptr(), size_of_val(&all[..]));
    let record = |&[descriptor, _]: &[c_int; 2]| {
        let (mut record, size) = ([0; SIZE], SIZE as c_int);
        let into = record.as_mut_ptr().cast();
        // SAFETY: it writes no more than `size` bytes.
        let written = unsafe { libc::proc_pidfdinfo(pid as c_int, descriptor, flavor, into, size) };
        (written == size).then_some(record)
    };
    let wanted = all.iter().take(count).filter(|[_, other]| *other == kind);
    wanted.filter_map(record).collect()
}

pub fn open_files(pid: u32) -> impl Iterator<Item = PathBuf> {
    let files = descriptors(pid, libc::PROX_FDTYPE_VNODE, PROC_PIDFDVNODEPATHINFO);
    (files.into_iter()).filter_map(|file| records::open_file(&file))
}

pub fn handles_quit(_pid: u32) -> Option<bool> {
    None
}

pub fn shares_tmp(_pid: u32) -> bool {
    true
}

/// Each process is asked about its own sockets, so there is no table to read ahead.
pub struct Connections;

impl Connections {
    pub fn read() -> Self {
        Self
    }

    pub fn ports(&self, pid: u32) -> Vec<(u16, u16)> {
        let sockets = descriptors(pid, libc::PROX_FDTYPE_SOCKET, PROC_PIDFDSOCKETINFO);
        sockets.iter().filter_map(records::ports).collect()
    }
}
