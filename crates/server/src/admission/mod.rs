//! Who may bring work in, and whose work runs next. Nothing here queues without bound.

mod intake;
mod shares;
mod turns;

pub use intake::{Intake, MeteredBody, Ticket};
pub use turns::{Turn, Turns};
