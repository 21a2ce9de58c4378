use pairlink_core::Vectors;

#[test]
fn normalise_handles_values_whose_squares_overflow_or_underflow() {
    let mut vectors = Vectors::new(2, vec![3.0, 4.0, 3e30, 4e30, 3e-30, 4e-30, 0.0, 0.0]).unwrap();
    vectors.normalise();
    let expected = [0.6, 0.8, 0.6, 0.8, 0.6, 0.8, 0.0, 0.0];
    assert!(
        vectors.values().iter().zip(expected).all(|(value, expected)| (value - expected).abs() < 1e-6),
        "{vectors:?}"
    );
}
