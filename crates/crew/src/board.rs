//! Where a caller offers work that borrows from its stack, and takes it down again.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

/// How deeply offers may nest.
pub const PLACES: usize = 4;
/// A helper that takes longer to finish its part may have lost its core, so the caller frees its own.
const SPIN_FOR: Duration = Duration::from_micros(300);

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
    help: &'static (dyn Fn() + Sync),
    helpers: usize,
}

/// Takes an offer down, even as a panic unwinds.
struct Withdrawal<'a>(&'a Place);

impl Board {
    /// Lets the first `helpers` run `help` while this thread runs `task`. Their panic becomes its own.
    pub fn offer<R>(
        &self,
        place: usize,
        helpers: usize,
        help: &(dyn Fn() + Sync),
        task: impl FnOnce() -> R,
    ) -> R {
        let place = &self.places[place];
        // SAFETY: `help` is used only under the place's read lock. However this function is left, the
        // withdrawal first takes the write lock and removes it.
        let help = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(help) };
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

    pub fn help(&self, helper: usize) {
        for place in &self.places {
            // If it is being written, it is either being taken down or about to be announced.
            if let Some(Some(offer)) = place.offer.try_read().as_deref()
                && helper < offer.helpers
                && let Err(panic) = catch_unwind(AssertUnwindSafe(offer.help))
            {
                *place.panic.lock() = Some(panic);
            }
        }
    }
}

impl Place {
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
