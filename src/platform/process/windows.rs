//! Process facts from Windows.

use super::Status;
use crate::platform::words;
use std::ffi::{OsString, c_void};
use std::mem::offset_of;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::time::Duration;
use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{
    ERROR_INSUFFICIENT_BUFFER, FILETIME, HANDLE, INVALID_HANDLE_VALUE, UNICODE_STRING, WAIT_TIMEOUT,
};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP_STATE_ESTAB, TCP_TABLE_OWNER_PID_ALL,
};
use windows_sys::Win32::Security::{EqualSid, GetTokenInformation, TOKEN_QUERY, TokenUser};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Diagnostics::ToolHelp::*;
use windows_sys::Win32::System::ProcessStatus::K32EnumProcesses;
use windows_sys::Win32::System::Threading::*;

/// The environment's address comes right after it.
const COMMAND_LINE: usize = offset_of!(RTL_USER_PROCESS_PARAMETERS, CommandLine);

/// Takes a handle that a call has just returned.
fn owned(handle: HANDLE) -> Option<OwnedHandle> {
    let is_valid = !handle.is_null() && handle != INVALID_HANDLE_VALUE;
    // SAFETY: it is open, and nothing else closes it.
    is_valid.then(|| unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn open(pid: u32, rights: u32) -> Option<OwnedHandle> {
    // SAFETY: it takes no pointer.
    owned(unsafe { OpenProcess(rights | PROCESS_QUERY_LIMITED_INFORMATION, 0, pid) })
}

fn basics(process: &OwnedHandle) -> Option<PROCESS_BASIC_INFORMATION> {
    let mut found = PROCESS_BASIC_INFORMATION::default();
    let (into, size) = ((&raw mut found).cast(), size_of_val(&found) as u32);
    // SAFETY: it writes no more than `size` bytes.
    let status = unsafe {
        NtQueryInformationProcess(
            process.as_raw_handle(),
            ProcessBasicInformation,
            into,
            size,
            null_mut(),
        )
    };
    (status >= 0).then_some(found)
}

pub fn all_ids() -> Vec<u32> {
    let (mut ids, mut written) = (vec![0u32; 1 << 15], 0);
    // SAFETY: it writes no more than the size that it is given.
    unsafe { K32EnumProcesses(ids.as_mut_ptr(), size_of_val(&ids[..]) as u32, &mut written) };
    ids.truncate(written as usize / size_of::<u32>());
    ids
}

pub(super) fn status(pid: u32) -> Option<Status> {
    let process = open(pid, PROCESS_SYNCHRONIZE)?;
    let mut times = [FILETIME::default(); 4];
    let [created, exited, kernel, user] = &mut times;
    // SAFETY: the handle is open. It can be opened after an exit, while others hold one.
    let is_running = unsafe {
        WaitForSingleObject(process.as_raw_handle(), 0) == WAIT_TIMEOUT
            && GetProcessTimes(process.as_raw_handle(), created, exited, kernel, user) != 0
    };
    let [created, _, kernel, user] =
        times.map(|time| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime));
    is_running.then_some(Status {
        start_time: created,
        parent: basics(&process)?.InheritedFromUniqueProcessId as u32,
        cpu: Duration::from_nanos((kernel + user) * 100),
    })
}

pub fn is_ours(pid: u32) -> bool {
    // The answer is a pointer to the user's identifier, which follows it in the same buffer.
    let user = |pid| {
        let (process, mut token) = (open(pid, 0)?, null_mut());
        let mut answer = vec![null_mut::<c_void>(); 32];
        let (into, size) = (answer.as_mut_ptr().cast(), size_of_val(&answer[..]) as u32);
        // SAFETY: the handles are open, and it writes no more than `size` bytes.
        let found = unsafe {
            OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token);
            let token = owned(token)?;
            GetTokenInformation(token.as_raw_handle(), TokenUser, into, size, &mut 0)
        };
        (found != 0).then_some(answer)
    };
    let users = user(pid).zip(user(std::process::id()));
    // SAFETY: each points into its own buffer, which is still there.
    users.is_some_and(|(theirs, ours)| unsafe { EqualSid(theirs[0], ours[0]) != 0 })
}

/// Copies `count` plain values out of another process.
fn read<T: Copy + Default>(process: &OwnedHandle, address: usize, count: usize) -> Option<Vec<T>> {
    let mut values = vec![T::default(); count];
    let (into, size) = (values.as_mut_ptr().cast(), size_of_val(&values[..]));
    // SAFETY: it writes no more than `size` bytes, and fails on a wrong address.
    let done = unsafe {
        ReadProcessMemory(
            process.as_raw_handle(),
            address as _,
            into,
            size,
            null_mut(),
        )
    };
    (done != 0).then_some(values)
}

/// The process, and the address of its `RTL_USER_PROCESS_PARAMETERS`.
fn parameters(pid: u32) -> Option<(OwnedHandle, usize)> {
    let process = open(pid, PROCESS_VM_READ)?;
    let at = basics(&process)?.PebBaseAddress as usize + offset_of!(PEB, ProcessParameters);
    let address = read(&process, at, 1)?[0];
    Some((process, address))
}

pub fn command_line(pid: u32) -> Vec<String> {
    let line = || {
        let (process, at) = parameters(pid)?;
        let text = read::<UNICODE_STRING>(&process, at.checked_add(COMMAND_LINE)?, 1)?[0];
        read(&process, text.Buffer as usize, usize::from(text.Length) / 2)
    };
    words::split_as_windows(&String::from_utf16_lossy(&line().unwrap_or_default()))
}

pub fn environment(pid: u32) -> Vec<String> {
    const PAGE: usize = 4096;
    let block = || {
        let (process, at) = parameters(pid)?;
        let at = at.checked_add(COMMAND_LINE + size_of::<UNICODE_STRING>())?;
        let (start, mut units) = (read::<usize>(&process, at, 1)?[0], Vec::<u16>::new());
        // Only two zeros tell its end, and the page after them may not exist.
        while !units.windows(2).any(|pair| pair == [0, 0]) && units.len() < 1 << 18 {
            let at = start.checked_add(units.len() * 2)?;
            units.extend(read::<u16>(&process, at, (PAGE - at % PAGE).div_ceil(2))?);
        }
        Some(String::from_utf16_lossy(&units))
    };
    let block = block().unwrap_or_default();
    let entries = block.split('\0').take_while(|entry| !entry.is_empty());
    entries.map(str::to_owned).collect()
}

/// Its program and libraries.
pub fn mapped_files(pid: u32) -> Vec<PathBuf> {
    // SAFETY: it takes no pointer.
    let take =
        || owned(unsafe { CreateToolhelp32Snapshot(TH32CS_SNAPMODULE | TH32CS_SNAPMODULE32, pid) });
    // It fails while the process is loading a library.
    let Some(snapshot) = (0..5).find_map(|_| take()) else {
        return Vec::new();
    };
    let mut module = MODULEENTRY32W {
        dwSize: size_of::<MODULEENTRY32W>() as u32,
        ..Default::default()
    };
    let mut files = Vec::new();
    // SAFETY: the handle is open, and the entry states its size.
    let mut found = unsafe { Module32FirstW(snapshot.as_raw_handle(), &mut module) };
    while found != 0 {
        let path = module.szExePath.split(|&unit| unit == 0).next();
        files.extend(path.map(|path| OsString::from_wide(path).into()));
        // SAFETY: as above.
        found = unsafe { Module32NextW(snapshot.as_raw_handle(), &mut module) };
    }
    files
}

/// Only async-profiler's recordings are known by their open file, and Windows has none.
pub fn open_files(_pid: u32) -> impl Iterator<Item = PathBuf> {
    std::iter::empty()
}

/// No signal is sent here, so none can kill it.
pub fn handles_quit(_pid: u32) -> Option<bool> {
    Some(true)
}

pub fn shares_tmp(_pid: u32) -> bool {
    true
}

/// The owner, the local and the remote port of each established TCP connection.
pub struct Connections(Vec<(u32, (u16, u16))>);

impl Connections {
    pub fn read() -> Self {
        const IPV4: u32 = 2;
        const IPV6: u32 = 23;
        let mut all = Vec::new();
        // Where the words are in `MIB_TCPROW_OWNER_PID` and `MIB_TCP6ROW_OWNER_PID`.
        for (family, [state, local, remote, owner]) in
            [(IPV4, [0, 2, 4, 5]), (IPV6, [12, 5, 11, 13])]
        {
            let table = tcp_table(family).unwrap_or(vec![0]);
            let rows = table[1..].chunks_exact(owner + 1).take(table[0] as usize);
            let established = rows.filter(|row| row[state] == MIB_TCP_STATE_ESTAB as u32);
            let port = |word: u32| u16::from_be(word as u16);
            all.extend(established.map(|row| (row[owner], (port(row[local]), port(row[remote])))));
        }
        Self(all)
    }

    pub fn ports(&self, pid: u32) -> Vec<(u16, u16)> {
        let own = self.0.iter().filter(|(owner, _)| *owner == pid);
        own.map(|&(_, ports)| ports).collect()
    }
}

/// The number of rows, and then the rows.
fn tcp_table(family: u32) -> Option<Vec<u32>> {
    let mut size = 1 << 14;
    loop {
        let mut table = vec![0u32; size as usize / 2];
        size = size_of_val(&table[..]) as u32;
        // SAFETY: it writes no more than `size` bytes, or else says how many it needs.
        match unsafe {
            GetExtendedTcpTable(
                table.as_mut_ptr().cast(),
                &mut size,
                0,
                family,
                TCP_TABLE_OWNER_PID_ALL,
                0,
            )
        } {
            ERROR_INSUFFICIENT_BUFFER => {}
            result => return (result == 0).then_some(table),
        }
    }
}

/// Ends a process at once. Windows can't ask one that has no window or console to exit.
pub fn kill(pid: u32) {
    if let Some(process) = open(pid, PROCESS_TERMINATE) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(process.as_raw_handle(), 1) };
    }
}
