//! Runs one statement from its POST to its end. Page n+1 is fetched while page n is decoded and page n-1 is consumed.

mod attempt;
mod auxiliary_query;
mod binary_negotiation;
mod capabilities;
mod context;
mod control;
mod cursor;
mod delivery;
mod event;
mod format_probe;
mod heartbeat;
mod inline_buffer;
mod memory_budget;
mod output_setup;
mod page_decoder;
mod page_fetcher;
mod page_request;
mod pending_page;
mod pipelining;
mod poll;
mod read_ahead;
mod restart;
mod row_limit;
mod run;
mod segment_downloader;
mod segment_scheduler;
mod spec;
mod submit;
mod tuning;
mod zone_rule_loader;

pub use self::capabilities::ServerCapabilities;
pub use self::context::QueryContext;
pub use self::control::OperationControl;
pub use self::event::{Event, EventListener};
pub use self::run::run_statement;
pub use self::spec::StatementSpec;
