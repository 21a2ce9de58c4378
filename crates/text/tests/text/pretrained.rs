//! A real model, against the output of sentence-transformers 6.4.

use pairlink_text::{Encoder, core::Run};

use crate::reference::assert_close;

#[test]
#[ignore = "downloads 91 MB from huggingface.co"]
fn minilm_matches_sentence_transformers() {
    let run = Run::new(0);
    let encoder = Encoder::load("sentence-transformers/all-MiniLM-L6-v2", &run).unwrap();
    assert_eq!((encoder.dimension(), encoder.max_token_count()), (384, 256));
    for (text, expected) in [
        ("", [-0.118838, 0.048299, -0.002548, -0.015717]),
        ("Protein sequences", [-0.132924, -0.089301, -0.017732, -0.041403]),
        ("Crème brûlée à São Paulo", [0.014035, -0.022678, -0.025806, -0.033778]),
        ("東京 Москва القاهرة", [0.107088, 0.118525, 0.038896, -0.011702]),
        (&"a very long text ".repeat(1000), [-0.006943, -0.037504, 0.039155, 0.024309]),
    ] {
        let vectors = encoder.encode(&[text], &run).unwrap();
        assert_close(&[0, 1, 2, 383].map(|index| vectors.values()[index]), &expected);
    }
}
