//! Moves CPU-intensive work off the threads that perform network I/O.

use tokio::task::{JoinHandle, spawn_blocking};

use crate::error::{Error, Result};

/// For less input than this, moving a job to another thread costs more than running it.
const MIN_OFFLOAD_BYTES: usize = 16 * 1024;

enum JobState<T> {
    Finished(T),
    Running(JoinHandle<T>),
}

/// Starts `job`, which processes about `input_bytes`. The job runs even if the returned future is never polled.
pub fn offload_job<T: Send + 'static>(
    input_bytes: usize,
    job: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = Result<T>> + Send {
    let state = if input_bytes < MIN_OFFLOAD_BYTES {
        JobState::Finished(job())
    } else {
        JobState::Running(spawn_blocking(job))
    };
    async move {
        match state {
            JobState::Finished(value) => Ok(value),
            JobState::Running(task) => task.await.map_err(Error::internal),
        }
    }
}
