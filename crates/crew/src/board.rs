//! Where a caller offers work that borrows from its stack, and takes it down again.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

/// How deeply offers may nest.
pub const PLACES: usize = 6;
/// A helper that takes longer to finish its part may have lost its core, so the caller frees its own.
const SPIN_FOR: Duration = Duration::from_micros(300);

/// Does one part of the work, or returns false if none is left.
pub type Help<'a> = &'a (dyn Fn() -> bool + Sync);

#[derive(Default)]
pub struct Board {
    /// Outermost first.
    places: [Place; PLACES],
    offers_made: AtomicUsize,
}

#[derive(Default)]
struct Place {
    /// A helper holds this for reading while it helps.
    offer: RwLock<Option<Offer>>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

struct Offer {
    help: Help<'static>,
    helpers: usize,
}

/// Takes an offer down, even as a panic unwinds.
struct Withdrawal<'a>(&'a Place);

impl Board {
    /// Lets the first `helpers` run `help` while this thread runs `task`. Their panic becomes its own.
    #[expect(unsafe_code)]
    pub fn offer<R>(&self, place: usize, helpers: usize, help: Help, task: impl FnOnce() -> R) -> R {
        let place = &self.places[place];
        // SAFETY: `help` is used only under the place's read lock. However this function is left, the
        // withdrawal first takes the write lock and removes it.
        let help = unsafe { std::mem::transmute::<Help, Help<'static>>(help) };
        let withdrawal = Withdrawal(place);
        *place.panic.lock() = None;
        place.replace(Some(Offer { help, helpers }));
        self.offers_made.fetch_add(1, Ordering::SeqCst);
        let result = task();
        drop(withdrawal);
        match place.panic.lock().take() {
            Some(panic) => resume_unwind(panic),
            None => result,
        }
    }

    /// Changes with each new offer.
    pub fn version(&self) -> usize {
        self.offers_made.load(Ordering::SeqCst)
    }

    /// From the innermost offer that has one, as the caller needs that soonest. False if none has.
    pub fn take_part(&self, helper: usize) -> bool {
        self.places.iter().rev().any(|place| place.take_part(helper))
    }
}

impl Place {
    fn take_part(&self, helper: usize) -> bool {
        // If it is being written, it is either being taken down or about to be announced.
        let offer = self.offer.try_read();
        let Some(Offer { help, helpers }) = offer.as_deref().and_then(Option::as_ref) else { return false };
        helper < *helpers
            && catch_unwind(AssertUnwindSafe(help)).unwrap_or_else(|panic| {
                *self.panic.lock() = Some(panic);
                true
            })
    }

    fn replace(&self, offer: Option<Offer>) {
        let started = Instant::now();
        while self.offer.is_locked() && started.elapsed() < SPIN_FOR {
            std::hint::spin_loop();
        }
        *self.offer.write() = offer;
    }
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.0.replace(None);
    }
}
