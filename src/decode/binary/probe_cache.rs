//! Caches the results of probe queries, so that a client probes each server only once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::value_format::UuidLayout;
use crate::protocol::real_format::RealFormat;
use crate::protocol::zones::ZoneRules;

const MAX_ENTRIES: usize = 64;

#[derive(Clone, Default)]
pub struct ProbeResults {
    /// The time zone of the session.
    pub session_zone: String,
    pub real_format: Option<RealFormat>,
    pub uuid_layout: Option<UuidLayout>,
    pub zone_rules: Arc<ZoneRules>,
}

/// A coordinator id, and the time zone that the client requests.
type CacheKey<'a> = (&'a str, Option<&'a str>);

#[derive(Default)]
pub struct ProbeCache(Mutex<HashMap<(String, Option<String>), ProbeResults>>);

impl ProbeCache {
    pub fn get(&self, (server_id, zone): CacheKey) -> ProbeResults {
        self.0.lock().unwrap().get(&(server_id.into(), zone.map(Into::into))).cloned().unwrap_or_default()
    }

    pub fn set(&self, (server_id, zone): CacheKey, results: ProbeResults) {
        let mut entries = self.0.lock().unwrap();
        if entries.len() == MAX_ENTRIES {
            entries.clear();
        }
        entries.insert((server_id.into(), zone.map(Into::into)), results);
    }
}
