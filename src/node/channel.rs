//! The threadsafe function of one JavaScript environment, and the operations that send messages through it.
//!
//! One function means that one cleanup hook ends every operation. It is freed when idle, so Jest finds no open handle.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use napi::Status;
use napi::bindgen_prelude::{Env, FnArgs, Function};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use serde::Serialize;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;

use super::memory;
use super::payload::Payload;
use crate::error::{Code, Error};
use crate::query::{Event, EventListener, OperationControl};
use crate::transport::{
    CallbackFuture, CallbackRequest, CallbackResponse, Callbacks, HttpProfile, HttpStack, RequestIdentity,
};

/// How long an exiting environment waits for its queries to be cancelled.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

type CallArguments = (i64, String, Option<Vec<Vec<u8>>>);
/// Weak, and without a queue limit, because credit already bounds the queue.
type ReceiveFunction =
    ThreadsafeFunction<CallArguments, (), FnArgs<(i64, String, Option<Payload>)>, Status, false, true>;

pub struct Channel {
    runtime: &'static Runtime,
    /// `None` once the channel has been shut down.
    receiver: Mutex<Option<ReceiveFunction>>,
    operations: Mutex<HashMap<i64, Arc<Operation>>>,
    pending_callbacks: Mutex<HashMap<i64, oneshot::Sender<CallbackResponse>>>,
    next_request_id: AtomicI64,
    tasks: TaskTracker,
    is_logging_enabled: bool,
}

pub struct Operation {
    id: i64,
    channel: Arc<Channel>,
    http_profile: &'static HttpProfile,
    last_identity: Mutex<Option<RequestIdentity>>,
    pub control: OperationControl,
}

/// Sends `CancelCallback` to JavaScript if it is dropped while its callback request is pending.
struct CallbackGuard {
    id: i64,
    request_id: i64,
    channel: Arc<Channel>,
}

/// The messages that an operation sends in addition to the events of a statement.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ChannelMessage {
    InvokeCallback { request_id: i64, request: CallbackRequest },
    CancelCallback { request_id: i64 },
    Log { line: String },
}

impl Channel {
    pub fn new(runtime: &'static Runtime, receive: &Function<(), ()>, is_logging_enabled: bool) -> napi::Result<Self> {
        let builder = receive.build_threadsafe_function::<CallArguments>().callee_handled::<false>().weak::<true>();
        let receiver = builder.build_callback(|call| {
            let (id, json, bytes) = call.value;
            Ok(FnArgs::from((id, json, bytes.map(Payload::from))))
        })?;
        Ok(Self {
            runtime,
            receiver: Mutex::new(Some(receiver)),
            operations: Mutex::default(),
            pending_callbacks: Mutex::default(),
            next_request_id: AtomicI64::default(),
            tasks: TaskTracker::new(),
            is_logging_enabled,
        })
    }

    /// Spawns `run_operation`, and emits `Closed` when it ends, even by a panic.
    pub fn start_operation<F>(
        self: &Arc<Self>,
        id: i64,
        http_stack: HttpStack,
        run_operation: impl FnOnce(Arc<Operation>) -> F,
    ) where
        F: Future<Output = ()> + Send + 'static,
    {
        let operation = Arc::new(Operation {
            id,
            channel: self.clone(),
            http_profile: http_stack.get_profile(),
            last_identity: Mutex::default(),
            control: OperationControl::default(),
        });
        self.operations.lock().unwrap().insert(id, operation.clone());
        let task = Box::pin(run_operation(operation.clone()));
        let supervisor = async move {
            if let Err(panic) = tokio::spawn(task).await {
                let may_have_committed = operation.control.is_possibly_started();
                operation.emit_event(Event::Failed { error: Error::internal(panic), may_have_committed });
            }
            operation.channel.operations.lock().unwrap().remove(&id);
            operation.emit_event(Event::Closed);
            memory::record_operation_end();
        };
        self.tasks.spawn_on(supervisor, self.runtime.handle());
    }

    /// Calls `action` with the control of operation `id`, unless that operation has ended.
    pub fn with_control(&self, id: i64, action: impl FnOnce(&OperationControl)) {
        let operation = self.operations.lock().unwrap().get(&id).cloned();
        if let Some(operation) = operation {
            action(&operation.control);
        }
    }

    /// Completes a callback request. `None` makes the request fail.
    pub fn resolve_callback(&self, request_id: i64, response: Option<CallbackResponse>) {
        let sender = self.pending_callbacks.lock().unwrap().remove(&request_id);
        if let Some(sender) = sender
            && let Some(response) = response
        {
            // Fails if the operation has been stopped in the meantime.
            let _ = sender.send(response);
        }
    }

    #[expect(deprecated, reason = "napi has no other API to ref and unref a threadsafe function")]
    pub fn set_event_loop_ref(&self, env: &Env, is_referenced: bool) -> napi::Result<()> {
        match self.receiver.lock().unwrap().as_mut() {
            Some(receiver) if is_referenced => receiver.refer(env),
            Some(receiver) => receiver.unref(env),
            None => Ok(()),
        }
    }

    /// Stops sending messages to JavaScript, and cancels all running queries on the server.
    pub fn shut_down(&self) {
        if self.receiver.lock().unwrap().take().is_none() {
            return;
        }
        self.pending_callbacks.lock().unwrap().clear();
        let running_operations: Vec<_> = self.operations.lock().unwrap().values().cloned().collect();
        if running_operations.is_empty() {
            return;
        }
        for operation in &running_operations {
            operation.control.stop.cancel();
        }
        self.tasks.close();
        let _ = self.runtime.block_on(async { tokio::time::timeout(SHUTDOWN_TIMEOUT, self.tasks.wait()).await });
    }

    /// Returns false if JavaScript can no longer receive messages.
    fn send_message(&self, id: i64, message: &impl Serialize, bytes: Option<Vec<Vec<u8>>>) -> bool {
        let json = serde_json::to_string(message).expect("messages have only string keys");
        match self.receiver.lock().unwrap().as_ref() {
            Some(receiver) => receiver.call((id, json, bytes), ThreadsafeFunctionCallMode::NonBlocking) == Status::Ok,
            None => false,
        }
    }
}

impl Operation {
    pub fn send_message(&self, message: &impl Serialize) {
        self.channel.send_message(self.id, message, None);
    }
}

impl Drop for CallbackGuard {
    fn drop(&mut self) {
        if self.channel.pending_callbacks.lock().unwrap().remove(&self.request_id).is_some() {
            self.channel.send_message(self.id, &ChannelMessage::CancelCallback { request_id: self.request_id }, None);
        }
    }
}

impl Callbacks for Operation {
    /// The request is sent when the returned future is first polled.
    fn invoke_callback(&self, request: CallbackRequest) -> CallbackFuture {
        let id = self.id;
        let channel = self.channel.clone();
        Box::pin(async move {
            let request_id = channel.next_request_id.fetch_add(1, Ordering::Relaxed);
            let (sender, response) = oneshot::channel();
            channel.pending_callbacks.lock().unwrap().insert(request_id, sender);
            if !channel.send_message(id, &ChannelMessage::InvokeCallback { request_id, request }, None) {
                channel.resolve_callback(request_id, None);
            }
            let _guard = CallbackGuard { id, request_id, channel };
            // JavaScript replaces this error with the one that the user's function threw.
            response.await.map_err(|_| Error::new(Code::CallbackFailed, "a function in the client's options failed"))
        })
    }

    fn http_profile(&self) -> &'static HttpProfile {
        self.http_profile
    }

    fn last_identity(&self) -> &Mutex<Option<RequestIdentity>> {
        &self.last_identity
    }

    fn write_log(&self, format_line: &dyn Fn() -> String) {
        if self.channel.is_logging_enabled {
            self.channel.send_message(self.id, &ChannelMessage::Log { line: format_line() }, None);
        }
    }
}

impl EventListener for Operation {
    fn emit_event(&self, mut event: Event) {
        let bytes = match &mut event {
            Event::Chunk(chunk) => Some(std::mem::take(&mut chunk.buffers)),
            _ => None,
        };
        memory::record_sent_bytes(bytes.iter().flatten().map(Vec::len).sum());
        self.channel.send_message(self.id, &event, bytes);
    }
}
