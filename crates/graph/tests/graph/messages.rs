//! Hints and sources of errors. The fuzz test in `mutations` checks that no message contains a flag.

use std::{error::Error, io};

use pairlink_graph::{
    Hint,
    read::{self, ReadOptions},
};

use crate::read_named;

#[test]
fn hints_are_rendered_and_user_text_is_unchanged() {
    let error = read_named("é --header", "from,to,weight\na,b,--no-weight\n", &ReadOptions::default()).unwrap_err();
    let message = error.to_message();
    assert!(message.hints().eq([&Hint::WEIGHT, &Hint::NO_WEIGHT]));
    assert_eq!(error.to_string(), message.to_string());
    assert!(error.to_string().ends_with("with `ReadOptions::weight`, or use `ReadOptions::weight = Column::Absent`"));
    let rendered = message.render(|hint| format!("<{:?}>", hint.value));
    assert!(rendered.starts_with("é --header, line 2: the weight \"--no-weight\""), "{rendered}");
    assert!(rendered.ends_with("with <Unspecified>, or use <Disabled>"), "{rendered}");
}

#[test]
fn io_error_is_exposed_as_source_and_not_repeated() {
    let error = read::graph("no/such.csv", &ReadOptions::default()).unwrap_err();
    let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert_eq!(source.kind(), io::ErrorKind::NotFound);
    assert_eq!(error.to_string(), "no/such.csv: cannot read the file");
    assert_eq!(error.to_message().to_string(), format!("no/such.csv: {source}"));
}
