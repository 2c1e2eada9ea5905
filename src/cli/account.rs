//! The name of whoever runs a build, for its record.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::{env, ptr};

pub fn who() -> String {
    let named = |variable| env::var(variable).ok().filter(|name| !name.is_empty());
    ["DATAMAKE_USER", "USER", "LOGNAME"].into_iter().find_map(named).unwrap_or_else(|| {
        let id = rustix::process::getuid().as_raw();
        // In a container an id often has no account.
        name_of(id).unwrap_or_else(|| format!("user {id}"))
    })
}

fn name_of(id: libc::uid_t) -> Option<String> {
    let (mut entry, mut texts) = (MaybeUninit::uninit(), vec![0; 16 << 10]);
    let mut found = ptr::null_mut();
    // SAFETY: the buffer has the length that is given. `found` is null or points to `entry`, whose
    // name ends with a NUL in the buffer, and both live until it has been copied.
    unsafe {
        libc::getpwuid_r(id, entry.as_mut_ptr(), texts.as_mut_ptr(), texts.len(), &raw mut found);
        Some(CStr::from_ptr(found.as_ref()?.pw_name).to_string_lossy().into_owned())
    }
}
