//! Who may bring work in, and whose work runs next. Nothing here queues without bound.

mod limiter;
mod scheduler;
mod shares;

pub use limiter::{AdmissionLimiter, MeteredBody, PREFIX_BYTES, Ticket};
pub use scheduler::{FairScheduler, Turn};
