use std::iter::once;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::time::Duration;

use super::*;

/// Runs `part` on a helper, and `task` once that has begun.
fn with_busy_helper<R>(task: impl FnOnce() -> R, part: impl Fn() + Sync) -> R {
    let (begin, begun) = channel();
    let wait_then_run = || {
        begun.recv_timeout(Duration::from_secs(60)).expect("the helper never woke");
        task()
    };
    beside(2, wait_then_run, once(begin), |begin| {
        begin.send(()).unwrap();
        part();
    })
}

#[test]
fn every_part_is_done_once_however_deeply_work_is_shared() {
    fn count(depth: usize, cores: usize) -> usize {
        let done = AtomicUsize::new(0);
        let nested = || if depth == 0 { 0 } else { count(depth - 1, cores) };
        let below = beside(cores, nested, 1..=10, |part| _ = done.fetch_add(part, SeqCst));
        below + done.into_inner()
    }
    std::thread::scope(|scope| {
        for caller in 0..3 {
            scope.spawn(move || {
                for round in 0..3000 {
                    let (depth, cores) = (round % 9, 1 + (round + caller) % 4);
                    let loans: Vec<_> = (0..round % 3).filter_map(lend_core).collect();
                    loans.iter().skip(1).for_each(Loan::recall);
                    assert_eq!(count(depth, cores), 55 * (depth + 1));
                }
            });
        }
    });
}

#[test]
fn a_helper_wakes_for_every_offer_and_keeps_the_callers_cores() {
    let cores = || std::thread::available_parallelism().unwrap();
    let (callers, fewest) = (cores(), AtomicUsize::new(usize::MAX));
    for _ in 0..2000 {
        with_busy_helper(|| (), || _ = fewest.fetch_min(cores().get(), SeqCst));
    }
    assert_eq!(fewest.into_inner(), callers.get());
}

#[test]
fn a_caller_does_not_wait_for_a_helper_that_has_not_begun() {
    let released = AtomicBool::new(false);
    let task = || {
        let ((), values) = filled(2, || (), 100, 7, |number, part: &mut [usize]| part.fill(number));
        released.store(true, SeqCst);
        values
    };
    let values = with_busy_helper(task, || {
        while !released.load(SeqCst) {
            std::thread::yield_now();
        }
    });
    assert!(values.into_iter().eq((0..100).map(|at| at / 7)));
}

#[test]
fn a_recalled_helper_stands_idle_until_its_loan_ends() {
    let (caller, loan) = (std::thread::current().id(), lend_core(0).unwrap());
    loan.recall();
    let pause = || std::thread::sleep(Duration::from_millis(20));
    let taken = AtomicUsize::new(0);
    beside(2, pause, 0..100, |_| _ = taken.fetch_add((std::thread::current().id() != caller).into(), SeqCst));
    // It may have been reaching for one as it was recalled.
    assert!(taken.into_inner() <= 1);
    drop(loan);
    with_busy_helper(|| (), || assert_ne!(std::thread::current().id(), caller));
}

#[test]
fn a_panic_on_either_side_reaches_the_caller_once_the_helper_has_let_go() {
    assert!(catch_unwind(|| with_busy_helper(|| (), || panic!("on the helper"))).is_err());

    let finished = AtomicBool::new(false);
    let slow = || {
        std::thread::sleep(Duration::from_millis(50));
        finished.store(true, SeqCst);
        panic!("on both");
    };
    assert!(catch_unwind(AssertUnwindSafe(|| with_busy_helper(|| panic!("on the caller"), slow))).is_err());
    assert!(finished.into_inner());
    assert_eq!(with_busy_helper(|| 7, || ()), 7);
}

#[test]
fn what_is_not_filled_is_zero() {
    for cores in 1..4 {
        drop(std::hint::black_box(vec![[255_u8; 3]; 1000]));
        let ((), values) = filled(cores, || (), 1000, 30, |_, part: &mut [[u8; 3]]| part[0] = [1; 3]);
        assert!(values.iter().enumerate().all(|(at, &value)| value == [u8::from(at % 30 == 0); 3]));
    }
}
