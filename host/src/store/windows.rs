//! What Windows needs said of a file, and the standard library cannot say. The library's only `unsafe` is here.

#![allow(unsafe_code)]

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::MetadataExt;
use std::path::Path;

const FILE_ATTRIBUTE_HIDDEN: u32 = 2;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetFileAttributesW(path: *const u16, attributes: u32) -> i32;
}

fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn hide(path: &Path) -> io::Result<()> {
    let attributes = path.metadata()?.file_attributes() | FILE_ATTRIBUTE_HIDDEN;
    let path = wide(path);
    // SAFETY: the path ends with a zero, and outlives the call.
    check(unsafe { SetFileAttributesW(path.as_ptr(), attributes) })
}

#[cfg(feature = "relay")]
pub mod access {
    use std::ffi::c_void;
    use std::io;
    use std::path::Path;

    use super::{check, wide};

    /// Stands for this process's token, and needs no closing.
    const OWN_TOKEN: isize = -4;
    const TOKEN_USER: i32 = 1;
    const ACL_REVISION: u32 = 2;
    const DESCRIPTOR_REVISION: u32 = 1;
    const FILE_ALL_ACCESS: u32 = 0x001F_01FF;
    const DACL_SECURITY_INFORMATION: u32 = 4;
    /// The file inherits nothing from its folder.
    const SE_DACL_PROTECTED: u16 = 0x1000;

    /// Aligned room for a user, a list with one entry or a descriptor. A user's id takes at most 68 bytes.
    type Room = [usize; 32];
    const ROOM_BYTES: u32 = size_of::<Room>() as u32;

    #[link(name = "advapi32")]
    unsafe extern "system" {
        fn GetTokenInformation(token: isize, class: i32, answer: *mut Room, bytes: u32, used: *mut u32) -> i32;
        fn InitializeAcl(list: *mut Room, bytes: u32, revision: u32) -> i32;
        fn AddAccessAllowedAce(list: *mut Room, revision: u32, access: u32, user: *const c_void) -> i32;
        fn InitializeSecurityDescriptor(descriptor: *mut Room, revision: u32) -> i32;
        fn SetSecurityDescriptorDacl(descriptor: *mut Room, is_present: i32, list: *mut Room, is_default: i32) -> i32;
        fn SetSecurityDescriptorControl(descriptor: *mut Room, mask: u16, bits: u16) -> i32;
        fn SetFileSecurityW(path: *const u16, parts: u32, descriptor: *mut Room) -> i32;
    }

    /// Lets nobody but this user open the file.
    pub fn make_private(path: &Path) -> io::Result<()> {
        let path = wide(path);
        let mut rooms = [Room::default(); 3];
        let [user, list, descriptor] = rooms.each_mut().map(std::ptr::from_mut);
        let mut used = 0;
        // SAFETY: each room has the size that is stated, is filled before it is read, and outlives the last call.
        // A token's user begins with a pointer to its id, which lies in the same room.
        unsafe {
            check(GetTokenInformation(OWN_TOKEN, TOKEN_USER, user, ROOM_BYTES, &raw mut used))?;
            check(InitializeAcl(list, ROOM_BYTES, ACL_REVISION))?;
            check(AddAccessAllowedAce(list, ACL_REVISION, FILE_ALL_ACCESS, user.cast::<*const c_void>().read()))?;
            check(InitializeSecurityDescriptor(descriptor, DESCRIPTOR_REVISION))?;
            check(SetSecurityDescriptorDacl(descriptor, true.into(), list, false.into()))?;
            check(SetSecurityDescriptorControl(descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED))?;
            check(SetFileSecurityW(path.as_ptr(), DACL_SECURITY_INFORMATION, descriptor))
        }
    }
}
