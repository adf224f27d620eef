//! Shuts a channel down when its JavaScript environment is torn down.
//!
//! napi's wrapper leaks the data of a removed hook, and a hook is removed each time the last operation ends.

use std::ffi::c_void;
use std::sync::Arc;

use napi::bindgen_prelude::Env;
use napi::{check_status, sys};

use super::channel::Channel;

/// Hooks run in reverse order of registration, so this one runs while the channel's threadsafe function exists.
pub fn add_hook(env: &Env, channel: &Arc<Channel>) -> napi::Result<CleanupHook> {
    let channel = Arc::into_raw(channel.clone()).cast_mut().cast();
    // SAFETY: `env` belongs to this thread, and the hook owns the `Arc` reference behind `channel`.
    check_status!(unsafe { sys::napi_add_env_cleanup_hook(env.raw(), Some(shut_down_channel), channel) })?;
    Ok(CleanupHook(channel))
}

pub struct CleanupHook(*mut c_void);

impl CleanupHook {
    pub fn remove_hook(self, env: &Env) -> napi::Result<()> {
        // SAFETY: the caller is JavaScript, so the environment is alive and the hook has not run.
        check_status!(unsafe { sys::napi_remove_env_cleanup_hook(env.raw(), Some(shut_down_channel), self.0) })?;
        // SAFETY: the hook has been removed, so nothing else releases its reference.
        drop(unsafe { Arc::from_raw(self.0.cast::<Channel>()) });
        Ok(())
    }
}

unsafe extern "C" fn shut_down_channel(channel: *mut c_void) {
    // SAFETY: `add_hook` created the pointer with `Arc::into_raw`, and a hook runs at most once.
    unsafe { Arc::from_raw(channel.cast::<Channel>()) }.shut_down();
}
