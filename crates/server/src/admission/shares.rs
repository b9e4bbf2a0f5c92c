use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// A fixed amount of something, of which a caller may hold half of what the others leave.
///
/// So a lone caller gets plenty, and there is always room for a newcomer (Choudhury and Hahne's
/// dynamic thresholds for switch buffers).
#[derive(Clone)]
pub struct Shares(Arc<Mutex<Ledger>>);

struct Ledger {
    free: usize,
    held: HashMap<Arc<str>, usize>,
}

/// Given back when dropped.
pub struct Share {
    shares: Shares,
    caller: Arc<str>,
    amount: usize,
}

impl Shares {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Ledger { free: capacity, held: HashMap::new() })))
    }

    pub fn empty_share(&self, caller: Arc<str>) -> Share {
        Share { shares: self.clone(), caller, amount: 0 }
    }
}

impl Share {
    /// Another of the same caller's, empty.
    pub fn sibling(&self) -> Self {
        self.shares.empty_share(self.caller.clone())
    }

    /// False, and nothing changes, if that is more than the caller may have.
    pub fn resize(&mut self, amount: usize) -> bool {
        let mut ledger = self.shares.0.lock();
        let held_besides = ledger.held.get(&self.caller).map_or(0, |held| held - self.amount);
        let free = ledger.free + self.amount;
        if amount > self.amount && held_besides + amount > free.saturating_sub(amount) {
            return false;
        }
        (ledger.free, self.amount) = (free - amount, amount);
        match held_besides + amount {
            0 => ledger.held.remove(&self.caller),
            held => ledger.held.insert(self.caller.clone(), held),
        };
        true
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_caller_leaves_room_and_gives_all_back() {
        let shares = Shares::new(64);
        let grab = |caller: &str| -> Vec<Share> {
            let one = || Some(shares.empty_share(caller.into())).and_then(|mut s| s.resize(1).then_some(s));
            std::iter::from_fn(one).collect()
        };
        let (greedy, second) = (grab("greedy"), grab("second"));
        assert_eq!((greedy.len(), second.len()), (32, 16));
        drop((greedy, second));
        let ledger = shares.0.lock();
        assert_eq!((ledger.free, ledger.held.len()), (64, 0));
    }
}
