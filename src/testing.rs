//! Helpers shared by unit tests.

use proptest::test_runner::{Config, RngSeed};

/// A fixed seed, so that a failure repeats on every machine.
pub fn seeded() -> Config {
    Config { cases: 200, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}
