//! Delivers events and chunks to the consumer in the order of the replies. Each chunk consumes one credit.

use tokio::sync::mpsc;

use super::attempt::Attempt;
use super::control::OperationControl;
use super::event::{Event, EventListener};
use super::memory_budget::MemoryReservation;
use super::page_decoder::DecodeJob;
use crate::encode::Part;
use crate::error::{Error, Result};
use crate::output::{Chunk, Sink};
use crate::protocol::types::Field;
use crate::work::offload_job;

/// A smaller page releases its reservation as soon as it is sent, so that a small result ends even if it is never read.
const LARGE_PAGE_BYTES: usize = 256 << 10;

pub enum DeliveryStep {
    Emit(Event),
    Begin {
        fields: Vec<Field>,
        columns_event: Box<Event>,
        sink: Box<dyn Sink>,
        is_cpu_bound: bool,
    },
    /// A page, with its reservation in the read-ahead quota.
    Rows(DecodeJob, MemoryReservation),
    Fail(Error),
}

/// Why no more rows are delivered.
#[derive(PartialEq)]
enum RowsEnd {
    Complete,
    Truncated,
}

/// Shared by all attempts of a statement.
pub struct Delivery<'a> {
    control: &'a OperationControl,
    listener: &'a dyn EventListener,
    is_write: bool,
    /// The number of chunks that the consumer accepts at once.
    window_size: u32,
    /// The columns that the consumer has received.
    emitted_fields: Option<Vec<Field>>,
    /// `None` until the columns are known, and while the sink is in use on another thread.
    sink: Option<Box<dyn Sink>>,
    is_cpu_bound: bool,
}

impl<'a> Delivery<'a> {
    pub fn new(control: &'a OperationControl, listener: &'a dyn EventListener, is_write: bool) -> Self {
        let window_size = control.credit.available_permits() as u32;
        Self { control, listener, is_write, window_size, emitted_fields: None, sink: None, is_cpu_bound: false }
    }

    /// Emits `Restarted`, on which the consumer discards everything that it has received.
    pub fn emit_restart(&mut self) {
        self.emitted_fields = None;
        self.listener.emit_event(Event::Restarted);
    }

    pub async fn deliver_steps(&mut self, mut steps: mpsc::Receiver<DeliveryStep>, attempt: &Attempt) -> Result<()> {
        self.sink = None;
        let delivered = self.control.discard.run_until_cancelled(self.deliver_rows(&mut steps, attempt)).await;
        match delivered.transpose()? {
            Some(RowsEnd::Complete) => return Ok(()),
            Some(RowsEnd::Truncated) => {
                self.listener.emit_event(Event::Truncated);
                let signal = if attempt.must_finish() { &self.control.discard } else { &attempt.row_limit_token };
                signal.cancel();
            }
            None => {}
        }
        while let Some(step) = steps.recv().await {
            match step {
                DeliveryStep::Emit(event) => self.listener.emit_event(event),
                DeliveryStep::Fail(error) => return Err(error),
                DeliveryStep::Begin { .. } | DeliveryStep::Rows(..) => {}
            }
        }
        Ok(())
    }

    async fn deliver_rows(&mut self, steps: &mut mpsc::Receiver<DeliveryStep>, attempt: &Attempt) -> Result<RowsEnd> {
        let mut row_count = 0;
        let mut unread_reservation = None;
        let mut end = RowsEnd::Complete;
        while end == RowsEnd::Complete {
            let step = tokio::select! {
                biased;
                // All credit has been returned once the consumer has read the chunks of the last page.
                _ = self.control.credit.acquire_many(self.window_size), if unread_reservation.is_some() => {
                    unread_reservation = None;
                    continue;
                }
                step = steps.recv() => step,
            };
            let Some(step) = step else { break };
            match step {
                DeliveryStep::Emit(event) => self.listener.emit_event(event),
                DeliveryStep::Begin { fields, columns_event, sink, is_cpu_bound } => {
                    self.sink = Some(sink);
                    self.is_cpu_bound = is_cpu_bound;
                    self.emit_columns(fields, *columns_event).await?;
                }
                DeliveryStep::Rows(job, reservation) => {
                    let mut next_job = Some(job);
                    while let Some(job) = next_job {
                        let decoded = job.await.map_err(|error| error.offset_row_index(row_count))?;
                        row_count += decoded.count_rows() as u64;
                        if row_count > 0 {
                            attempt.record_delivered_rows();
                        }
                        if decoded.is_truncated {
                            end = RowsEnd::Truncated;
                        }
                        next_job = decoded.start_remainder.filter(|_| !decoded.is_truncated).map(|start| start());
                        self.emit_parts(decoded.parts).await?;
                    }
                    let should_retain = reservation.bytes() >= LARGE_PAGE_BYTES && !self.is_write;
                    unread_reservation = should_retain.then_some(reservation);
                }
                DeliveryStep::Fail(error) => return Err(error),
            }
        }
        if let Some(sink) = &mut self.sink {
            sink.close();
            self.emit_parts(Vec::new()).await?;
        }
        Ok(end)
    }

    /// Sends the columns and the header of the format, unless an earlier attempt has sent them.
    async fn emit_columns(&mut self, fields: Vec<Field>, columns_event: Event) -> Result<()> {
        match &self.emitted_fields {
            None => {
                self.emitted_fields = Some(fields);
                self.listener.emit_event(columns_event);
                self.emit_parts(Vec::new()).await
            }
            Some(emitted) if *emitted == fields => self.write_to_sink(Vec::new()).await.map(drop),
            // The table may have been altered between the attempts.
            Some(_) => Err(Error::malformed("the columns of the query have changed since its first attempt")),
        }
    }

    /// Writes `parts` to the sink, and emits chunks until the sink is drained.
    async fn emit_parts(&mut self, mut parts: Vec<Part>) -> Result<()> {
        loop {
            let chunks = self.write_to_sink(std::mem::take(&mut parts)).await?;
            if chunks.is_empty() {
                return Ok(());
            }
            for chunk in chunks {
                self.control.credit.acquire().await.map_err(Error::internal)?.forget();
                self.listener.emit_event(Event::Chunk(chunk));
            }
        }
    }

    async fn write_to_sink(&mut self, parts: Vec<Part>) -> Result<Vec<Chunk>> {
        let mut sink = self.sink.take().ok_or_else(|| Error::internal("received rows before any columns"))?;
        let write_parts = move || {
            let mut chunks = Vec::new();
            for part in parts {
                sink.push(part, &mut chunks)?;
            }
            sink.drain(&mut chunks)?;
            Ok::<_, Error>((sink, chunks))
        };
        let (sink, chunks) = offload_job(if self.is_cpu_bound { usize::MAX } else { 0 }, write_parts).await??;
        self.sink = Some(sink);
        Ok(chunks)
    }
}
