use std::collections::BTreeSet;

use pairlink_core::{Error, Run};
use rand::RngExt;

fn sample_first_values(run: &Run, purpose: &str, epoch: u64, item: u64) -> [u64; 4] {
    run.rng(purpose, epoch, item).random()
}

#[test]
fn random_stream_depends_only_on_key() {
    let new_run = Run::new(7);
    let used_run = Run::new(1).with_threads(3).unwrap().with_seed(7);
    sample_first_values(&used_run, "other work", 0, 0);
    assert_eq!(
        sample_first_values(&new_run, "walks", 1, 2),
        sample_first_values(&used_run.without_progress(), "walks", 1, 2)
    );
}

#[test]
fn every_key_component_changes_stream() {
    let mut distinct_values = BTreeSet::new();
    for (seed, epoch, item) in (0..27).map(|index| (index % 3, index / 3 % 3, index / 9)) {
        for purpose in ["", "walks", "walks "] {
            distinct_values.extend(sample_first_values(&Run::new(seed), purpose, epoch, item));
        }
    }
    assert_eq!(distinct_values.len(), 27 * 3 * 4);
}

#[test]
fn cancellation_affects_only_clones() {
    let run = Run::new(0);
    let other = Run::new(0);
    let clone = run.without_progress().with_seed(1);
    assert!(clone.check_cancelled().is_ok());
    run.canceller().cancel();
    assert!(matches!(clone.check_cancelled(), Err(Error::Cancelled)));
    assert!(other.check_cancelled().is_ok());
}

#[test]
fn out_of_range_thread_count_is_rejected() {
    for threads in [0, Run::MAX_THREADS + 1] {
        assert!(matches!(Run::new(0).with_threads(threads), Err(Error::Setting { name, .. }) if name == "threads"));
    }
}

#[test]
fn thread_count_is_capped_at_the_core_count_or_eight() {
    let count_threads = |requested| Run::new(0).with_threads(requested).unwrap().install(rayon::current_num_threads);
    assert_eq!(count_threads(3), 3);
    assert_eq!(count_threads(1000), std::thread::available_parallelism().unwrap().get().clamp(8, 1000));
}
