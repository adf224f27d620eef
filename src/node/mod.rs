//! The addon's interface to `lib/native`. This is the only module that depends on napi.
//!
//! Options and events cross the boundary as JSON. Each event carries the id of its operation.

mod channel;
mod cleanup;
#[cfg(test)]
mod declarations;
mod json;
mod load;
mod memory;
mod payload;
mod request;
mod values;

use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use napi::bindgen_prelude::{BufferSlice, Env, Function};
use napi_derive::napi;
use tokio::runtime::Runtime;

use self::channel::Channel;
use self::json::{parse_json, to_exception};
use self::load::NativeLoader;
use crate::query::{self, QueryContext, ServerCapabilities};
use crate::transport::{ClientSettings, Coordinator, HttpStack};

/// Shared by all threads of the process and never shut down, so that a worker thread can exit at any time.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    let core_count = std::thread::available_parallelism().map_or(1, usize::from);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(core_count.div_ceil(2).min(4))
        // Decoding and DNS lookups share the blocking threads.
        .max_blocking_threads(core_count.min(14) + 2)
        .thread_keep_alive(memory::THREAD_IDLE_TIMEOUT)
        .thread_name("presto-stream")
        .enable_all()
        .build()?;
    runtime.spawn(memory::release_memory_when_idle());
    Ok(runtime)
});

/// The link between one JavaScript environment and the tokio runtime.
#[napi]
pub struct Bridge {
    channel: Arc<Channel>,
    cleanup_hook: Option<cleanup::CleanupHook>,
}

/// The native state of a `Client`: its credentials, connection pools and cached server capabilities.
#[napi]
pub struct NativeClient {
    /// `None` after `close`.
    state: Option<ClientState>,
}

#[derive(Clone)]
struct ClientState {
    coordinator: Arc<Coordinator>,
    capabilities: Arc<ServerCapabilities>,
}

#[napi]
impl NativeClient {
    /// For an invalid option, the message of the exception is the JSON of a `NativeError`.
    #[napi(constructor, catch_unwind)]
    pub fn new(settings: String) -> napi::Result<Self> {
        let coordinator = Coordinator::new(parse_json::<ClientSettings>(&settings)?).map_err(to_exception)?;
        Ok(Self { state: Some(ClientState { coordinator: Arc::new(coordinator), capabilities: Arc::default() }) })
    }

    #[napi]
    pub fn close(&mut self) {
        self.state = None;
    }

    fn get_state(&self) -> napi::Result<ClientState> {
        self.state.clone().ok_or_else(|| napi::Error::from_reason("the client is closed"))
    }
}

#[napi]
impl Bridge {
    #[napi(constructor, catch_unwind)]
    pub fn new(
        env: Env,
        #[napi(ts_arg_type = "(id: number, json: string, payload: Payload | null) => void")] receive: Function<(), ()>,
        is_logging_enabled: bool,
    ) -> napi::Result<Self> {
        let runtime = RUNTIME
            .as_ref()
            .map_err(|cause| napi::Error::from_reason(format!("failed to start the addon's threads: {cause}")))?;
        let channel = Arc::new(Channel::new(runtime, &receive, is_logging_enabled)?);
        Ok(Self { cleanup_hook: Some(cleanup::add_hook(&env, &channel)?), channel })
    }

    #[napi(catch_unwind)]
    pub fn execute_statement(
        &self,
        id: i64,
        client: &NativeClient,
        http_stack: String,
        spec: String,
    ) -> napi::Result<()> {
        let ClientState { coordinator, capabilities } = client.get_state()?;
        let spec = parse_json::<query::StatementSpec>(&spec)?;
        self.channel.start_operation(id, parse_json(&http_stack)?, |operation| async move {
            let context = QueryContext::new(coordinator, capabilities, operation.clone());
            query::run_statement(context, spec, &operation.control).await
        });
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn send_request(
        &self,
        id: i64,
        client: &NativeClient,
        http_stack: String,
        request: String,
    ) -> napi::Result<()> {
        let coordinator = client.get_state()?.coordinator;
        let request = parse_json(&request)?;
        self.channel.start_operation(id, parse_json(&http_stack)?, |operation| async move {
            request::run_request(&coordinator, request, &operation.control, &*operation).await
        });
        Ok(())
    }

    /// Converts `input`, or the next part of the loader's files. For any other source, no input is the end.
    #[napi(catch_unwind)]
    pub fn run_load_step(&self, id: i64, loader: &NativeLoader, input: Option<BufferSlice>) -> napi::Result<()> {
        let loader = loader.get_loader()?;
        let input = input.as_deref().map(<[u8]>::to_vec);
        self.channel.start_operation(id, HttpStack::Native, |operation| load::run_step(operation, loader, input));
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn infer_columns(&self, id: i64, spec: String) -> napi::Result<()> {
        let spec = parse_json(&spec)?;
        self.channel.start_operation(id, HttpStack::Native, |operation| load::run_inference(operation, spec));
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn request_raw_pages(&self, id: i64) {
        self.channel.with_control(id, |control| control.sends_raw_pages.store(true, Ordering::Relaxed));
    }

    #[napi(catch_unwind)]
    pub fn grant_credit(&self, id: i64, chunk_count: u32) {
        self.channel.with_control(id, |control| control.credit.add_permits(chunk_count as usize));
    }

    #[napi(catch_unwind)]
    pub fn stop_operation(&self, id: i64) {
        self.channel.with_control(id, |control| control.stop.cancel());
    }

    #[napi(catch_unwind)]
    pub fn discard_rows(&self, id: i64) {
        self.channel.with_control(id, |control| control.discard.cancel());
    }

    /// Completes a callback request with `json` and optional `bytes`. Without `json`, the callback has failed.
    #[napi(catch_unwind)]
    pub fn resolve_callback(
        &self,
        request_id: i64,
        json: Option<String>,
        bytes: Option<BufferSlice>,
    ) -> napi::Result<()> {
        let bytes = bytes.as_deref().unwrap_or_default().to_vec();
        let response = match json {
            Some(json) => Some((parse_json(&json)?, bytes)),
            None => None,
        };
        self.channel.resolve_callback(request_id, response);
        Ok(())
    }

    /// Sets whether the threadsafe function keeps the event loop alive.
    #[napi(catch_unwind)]
    pub fn set_event_loop_ref(&self, env: Env, is_referenced: bool) -> napi::Result<()> {
        self.channel.set_event_loop_ref(&env, is_referenced)
    }

    /// Cancels all operations and releases the threadsafe function. Called when the last operation ends, and on
    /// `process.exit`, which runs no cleanup hooks.
    #[napi(catch_unwind)]
    pub fn close(&mut self, env: Env) -> napi::Result<()> {
        self.channel.shut_down();
        match self.cleanup_hook.take() {
            Some(hook) => hook.remove_hook(&env),
            None => Ok(()),
        }
    }
}
