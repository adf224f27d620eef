//! What a client has detected about its servers and the network path to them. All of its statements share these caches.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::decode::binary::ProbeCache;
use crate::protocol::zones::ZoneRules;

#[derive(Default)]
pub struct ServerCapabilities {
    is_link_slow: AtomicBool,
    has_pipelining_failed: AtomicBool,
    has_queueing: Mutex<Option<bool>>,
    is_storage_reachable: Mutex<Option<bool>>,
    zone_rules: Arc<ZoneRules>,
    probe_cache: ProbeCache,
}

impl ServerCapabilities {
    /// Returns true if compressed pages were faster in the latest measurement.
    pub fn is_link_slow(&self) -> bool {
        self.is_link_slow.load(Ordering::Relaxed)
    }

    pub fn set_link_slow(&self, is_slow: bool) {
        self.is_link_slow.store(is_slow, Ordering::Relaxed);
    }

    /// Returns true if a pipelined page has ever been lost or rejected.
    pub fn has_pipelining_failed(&self) -> bool {
        self.has_pipelining_failed.load(Ordering::Relaxed)
    }

    pub fn record_pipelining_failure(&self) {
        self.has_pipelining_failed.store(true, Ordering::Relaxed);
    }

    /// Returns whether a POST only queues a statement, without starting it. `None` until one has been accepted.
    pub fn has_queueing(&self) -> Option<bool> {
        *self.has_queueing.lock().unwrap()
    }

    /// A `false` is permanent, because a gateway can route to both kinds of server.
    pub fn record_queueing(&self, is_queued: bool) {
        *self.has_queueing.lock().unwrap().get_or_insert(true) &= is_queued;
    }

    /// Returns whether spooled segments can be downloaded. `None` until the first download has ended.
    pub fn is_storage_reachable(&self) -> Option<bool> {
        *self.is_storage_reachable.lock().unwrap()
    }

    /// A `false` is permanent.
    pub fn record_storage_reachability(&self, is_reachable: bool) {
        *self.is_storage_reachable.lock().unwrap().get_or_insert(true) &= is_reachable;
    }

    pub fn zone_rules(&self) -> &Arc<ZoneRules> {
        &self.zone_rules
    }

    /// Returns the cached results of the queries that detect a server's value formats.
    pub fn probe_cache(&self) -> &ProbeCache {
        &self.probe_cache
    }
}
