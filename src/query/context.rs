//! The objects that all stages of one statement share.

use std::sync::Arc;

use tokio_util::task::TaskTracker;

use super::capabilities::ServerCapabilities;
use super::event::EventListener;
use crate::transport::Coordinator;

#[derive(Clone)]
pub struct QueryContext {
    pub coordinator: Arc<Coordinator>,
    pub capabilities: Arc<ServerCapabilities>,
    pub listener: Arc<dyn EventListener>,
    /// These tasks outlive a stopped statement, so that they can cancel their queries on the server.
    pub auxiliary_queries: TaskTracker,
    /// Segment acknowledgements delay the exit of the process, but not the end of the statement.
    pub acknowledgements: TaskTracker,
}

impl QueryContext {
    pub fn new(
        coordinator: Arc<Coordinator>,
        capabilities: Arc<ServerCapabilities>,
        listener: Arc<dyn EventListener>,
    ) -> Self {
        Self {
            coordinator,
            capabilities,
            listener,
            auxiliary_queries: TaskTracker::new(),
            acknowledgements: TaskTracker::new(),
        }
    }
}
