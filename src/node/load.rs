//! Runs the steps of a load on the blocking threads.

use std::sync::{Arc, Mutex};

use napi_derive::napi;
use serde::Serialize;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::channel::Operation;
use super::json::{parse_json, to_exception};
use crate::error::{Error, Result};
use crate::load::{InferenceSpec, InferredColumn, Loader, StepResult, infer_columns};
use crate::output::Chunk;
use crate::query::{Event, EventListener};

/// The state of one source, from its first step to its last.
#[napi]
pub struct NativeLoader {
    /// `None` after `close`.
    loader: Option<Arc<Mutex<Loader>>>,
}

/// The result of a step, which follows its chunks.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum LoadEvent {
    Converted(StepResult),
    Inferred { columns: Vec<InferredColumn> },
}

impl NativeLoader {
    pub(super) fn get_loader(&self) -> napi::Result<Arc<Mutex<Loader>>> {
        self.loader.clone().ok_or_else(|| napi::Error::from_reason("the loader is closed"))
    }
}

#[napi]
impl NativeLoader {
    /// For an invalid type, the message of the exception is the JSON of a `NativeError`.
    #[napi(constructor, catch_unwind)]
    pub fn new(spec: String) -> napi::Result<Self> {
        let loader = Loader::new(parse_json(&spec)?).map_err(to_exception)?;
        Ok(Self { loader: Some(Arc::new(Mutex::new(loader))) })
    }

    /// Closes the files and frees the buffers, without waiting for garbage collection.
    #[napi]
    pub fn close(&mut self) {
        self.loader = None;
    }
}

pub async fn run_step(operation: Arc<Operation>, loader: Arc<Mutex<Loader>>, input: Option<Vec<u8>>) {
    run_blocking(operation, move |stop| {
        let (chunks, result) = loader.lock().map_err(Error::internal)?.run_step(input.as_deref(), stop)?;
        Ok((chunks, LoadEvent::Converted(result)))
    })
    .await
}

pub async fn run_inference(operation: Arc<Operation>, spec: InferenceSpec) {
    run_blocking(operation, |stop| Ok((Vec::new(), LoadEvent::Inferred { columns: infer_columns(spec, stop)? }))).await
}

async fn run_blocking(
    operation: Arc<Operation>,
    job: impl FnOnce(&CancellationToken) -> Result<(Vec<Chunk>, LoadEvent)> + Send + 'static,
) {
    let stop = operation.control.stop.clone();
    match spawn_blocking(move || job(&stop)).await.map_err(Error::internal).flatten() {
        Ok((chunks, event)) => {
            chunks.into_iter().for_each(|chunk| operation.emit_event(Event::Chunk(chunk)));
            operation.send_message(&event);
        }
        Err(error) => operation.emit_event(Event::Failed { error, may_have_committed: false }),
    }
}
