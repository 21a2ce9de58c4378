//! Error messages and sources.

use std::{error::Error as _, io};

use pairlink_core::{Error, Result};

#[test]
fn range_error_states_only_existing_bounds() {
    let assert_message = |result: Result<()>, expected_text| {
        assert!(result.unwrap_err().to_string().contains(expected_text), "{expected_text}")
    };
    assert_message(Error::check_range("top", 0, 1..), "must be at least 1, but is 0");
    assert_message(Error::check_range("heads", 9, 1..=8), "must be from 1 to 8, but is 9");
    assert_message(Error::check_range("share", f64::NAN, 0.0..1.0), "must be at least 0 and below 1, but is NaN");
    assert!(Error::check_range("top", usize::MAX, 1..).is_ok());
}

#[test]
fn io_error_exposes_cause_as_source_without_repeating_it() {
    let error = Error::io("my.model")(io::Error::other("disk full"));
    assert_eq!(error.source().unwrap().downcast_ref::<io::Error>().unwrap().to_string(), "disk full");
    assert_eq!(error.to_string(), "my.model: cannot read or write the file");
    assert_eq!(error.to_message().to_string(), "my.model: disk full");
}
