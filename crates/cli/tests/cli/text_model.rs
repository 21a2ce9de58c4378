//! `--text-model`, with the tiny model of `pairlink-text`'s tests.

use crate::test_directory::TestDirectory;

const TRAIN: &str = "train edges --nodes nodes --attribute-type note=text --method jaccard --out model";

/// Creates a ring of 40 nodes, of which the first has no text and the others have one of three.
fn create_directory() -> TestDirectory {
    let directory =
        TestDirectory::with_edges(String::from_iter((0..40).map(|id| format!("n{id} n{}\n", (id + 1) % 40))));
    let rows = (1..40).map(|id| format!("n{id}\t{}\n", ["the cat", "cats", "the cafe"][id % 3]));
    directory.write_file("nodes", format!("id\tnote\nn0\t\n{}", String::from_iter(rows)));
    directory
}

#[cfg(not(feature = "text"))]
#[test]
fn missing_feature_is_named() {
    create_directory().assert_fails_with(&format!("{TRAIN} --text-model ."), &["feature `text`"]);
}

#[cfg(feature = "text")]
mod enabled {
    use std::{fs, io, net::TcpListener, path::Path};

    use pairlink::{
        Predictor, Run,
        graph::{
            Graph,
            attributes::{Attribute, AttributeValues},
        },
    };
    use serde_json::json;

    use super::{TRAIN, TestDirectory, create_directory};
    use crate::tiny_model::TinyModel;

    const SCORE_NEW_TEXT: &str = "recommend model --graph edges --nodes new-nodes";

    /// Trains with a tiny model in the subdirectory `encoder`.
    fn train_with_encoder() -> TestDirectory {
        let directory = create_directory();
        fs::rename(TinyModel::new().path(), directory.resolve_path("encoder")).unwrap();
        directory.run_command(&format!("{TRAIN} --text-model encoder"));
        directory.write_file("new-nodes", "id\tnote\nn1\tcats, cats\n");
        directory
    }

    fn load_predictor(directory: &TestDirectory) -> Predictor {
        Predictor::load(directory.resolve_path("model"), &Run::new(0)).unwrap()
    }

    /// Asserts that each of the named nodes has the vector of the given text, or no vector.
    #[track_caller]
    fn assert_vectors(predictor: &Predictor, expected: &[(&str, Option<&str>)]) {
        let graph = predictor.graph();
        let AttributeValues::Vector(vectors) = graph.find_attribute("note embedding").unwrap().values() else {
            panic!("not a vector attribute")
        };
        let encoder = TinyModel::new().load().unwrap();
        for &(name, text) in expected {
            let expected = text.map(|text| encoder.encode(&[text], &Run::new(0)).unwrap());
            let actual = vectors.get(graph.schema().node(name).unwrap());
            assert_eq!(actual, expected.as_ref().map(|vectors| vectors.values()), "{name}");
        }
    }

    /// Returns a graph of the nodes `new`, `n1` and `n2`, in that order, with the given texts.
    fn create_later_graph(texts: [&str; 3]) -> Graph {
        let graph = Graph::from_edges([("new", "n1"), ("n1", "n2")]).unwrap();
        graph.with_attributes([Attribute::new("note", AttributeValues::Text(texts.into_iter().collect()))]).unwrap()
    }

    #[test]
    fn new_and_changed_texts_are_encoded_by_recorded_encoder() {
        let directory = train_with_encoder();
        let predictor = load_predictor(&directory);
        assert_vectors(&predictor, &[("n0", None), ("n1", Some("cats")), ("n3", Some("the cat"))]);
        let later = predictor.on_graph(&create_later_graph(["猫", "cats, cats", ""])).unwrap();
        assert_vectors(
            &later,
            &[("new", Some("猫")), ("n1", Some("cats, cats")), ("n2", Some("the cafe")), ("n0", None)],
        );
        let latest = later.on_graph(&create_later_graph(["", "", "the"])).unwrap();
        assert_vectors(&latest, &[("new", Some("猫")), ("n2", Some("the"))]);
    }

    #[test]
    fn only_new_texts_need_encoder() {
        let directory = train_with_encoder();
        fs::rename(directory.resolve_path("encoder"), directory.resolve_path("moved")).unwrap();
        directory.run_command("recommend model --graph edges --nodes nodes");
        let later = load_predictor(&directory).on_graph(&create_later_graph(["cats", "the cat", ""])).unwrap();
        assert_vectors(&later, &[("new", Some("cats")), ("n1", Some("the cat"))]);

        directory.assert_fails_with(SCORE_NEW_TEXT, &["\"note\" of the node \"n1\"", "encoder", "--text-model"]);
        directory.run_command(&format!("{SCORE_NEW_TEXT} --text-model moved"));
        directory.write_file("moved/sentence_bert_config.json", json!({"max_seq_length": 9}).to_string());
        directory.assert_fails_with(&format!("{SCORE_NEW_TEXT} --text-model moved"), &["\"moved\" differ"]);
    }

    #[test]
    fn model_file_uses_cache_and_never_downloads() {
        let commit = "0".repeat(40);
        let directory = train_with_encoder();
        let repository = directory.resolve_path("cache/models--owner--tiny");
        for subdirectory in ["snapshots", "refs", &format!(".no_exist/{commit}")] {
            fs::create_dir_all(repository.join(subdirectory)).unwrap();
        }
        fs::rename(directory.resolve_path("encoder"), repository.join("snapshots").join(&commit)).unwrap();
        fs::write(repository.join("refs/main"), &commit).unwrap();
        for name in ["tokenizer_config.json", "config_sentence_transformers.json"] {
            fs::write(repository.join(".no_exist").join(&commit).join(name), "").unwrap();
        }
        let hub = TcpListener::bind("127.0.0.1:0").unwrap();
        hub.set_nonblocking(true).unwrap();
        let run_with_cache = |arguments: &str, cache: &Path| {
            let mut command = directory.build_command();
            command.env("HF_ENDPOINT", format!("http://{}", hub.local_addr().unwrap())).env("HF_HUB_CACHE", cache);
            command.env("HF_HUB_DOWNLOAD_TIMEOUT", "1").env("NO_PROXY", "*");
            command.env_remove("HF_HUB_OFFLINE").env_remove("HF_TOKEN").args(arguments.split(' ')).assert()
        };
        run_with_cache(&format!("{TRAIN} --text-model owner/tiny"), "cache".as_ref()).success();
        run_with_cache(SCORE_NEW_TEXT, "cache".as_ref()).success();
        let output = run_with_cache(SCORE_NEW_TEXT, "empty".as_ref()).code(1).get_output().clone();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(stderr.contains(&format!("owner/tiny@{commit}")) && stderr.contains("--text-model"), "{stderr}");
        assert_eq!(hub.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
    }

    #[test]
    fn every_training_command_applies_text_model() {
        let directory = train_with_encoder();
        directory.run_command("split edges --nodes nodes --attribute-type note=text --out split");
        for command in
            ["predict edges --nodes nodes --method", "compare edges --nodes nodes --methods", "compare split --methods"]
        {
            let output =
                directory.run_command(&format!("{command} jaccard --attribute-type note=text --text-model encoder"));
            assert!(output.stderr.contains("encoded \"note\" as the attribute \"note embedding\""), "{command}");
        }
    }

    #[test]
    fn inapplicable_text_model_is_rejected() {
        let directory = create_directory();
        directory.assert_fails_with("train edges --out model --text-model .", &["needs a text attribute", "--nodes"]);
        directory.assert_fails_with(&format!("{TRAIN} --text-model ./missing"), &["neither a directory nor a model"]);
        directory.run_command(TRAIN);
        directory.assert_fails_with("recommend model --graph edges --text-model .", &["trained without --text-model"]);
    }
}
