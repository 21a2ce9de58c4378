//! `pairlink embed`.

use crate::test_directory::TestDirectory;

#[test]
fn embedding_methods_write_word2vec_text_and_other_methods_are_rejected() {
    let directory = TestDirectory::with_edges("source,target\n007,7\n7,NA\nNA,007\nNA,x\n");
    for method in ["line", "deepwalk", "node2vec", "laplacian", "sppmi-svd"] {
        assert_eq!(directory.run_json(&format!("embed edges --out vectors --method {method} --set dim=3"))["nodes"], 4);
        let text = directory.read_text("vectors");
        let lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(' '))));
        assert_eq!(lines[0], ["4", "3"]);
        assert_eq!(Vec::from_iter(lines[1..].iter().map(|fields| fields[0])), ["007", "7", "NA", "x"]);
        assert!(lines[1..].iter().all(|fields| fields.len() == 4 && fields[1].parse::<f32>().unwrap().is_normal()));
        directory.assert_fails_with("embed edges --out other --method jaccard", &["jaccard", method]);
    }
    directory.assert_fails_with("embed edges --out other --method node2vek", &["node2vec"]);
    directory.assert_fails_with("embed edges --out other --set q=0", &["setting q"]);
    directory.assert_fails_with("embed edges --out edges", &["overwritten"]);
}

#[test]
fn names_with_spaces_are_preserved_with_npy_and_rejected_in_text_format() {
    let directory = TestDirectory::with_edges("source,target\nNew York,Oslo\nOslo,Rome\n");
    directory.assert_fails_with("embed edges --out vectors.txt", &["New York", ".npy"]);
    directory.run_command("embed edges --out vectors.npy --set dim=4");
    assert_eq!(directory.read_text("vectors.names.txt"), "New York\nOslo\nRome\n");
    assert_eq!(directory.read_bytes("vectors.npy").len(), 128 + 3 * 4 * 4);
}

#[test]
fn bipartite_ids_are_prefixed_with_their_column() {
    let directory = TestDirectory::with_edges("user,item\n1,1\n");
    directory.run_command("embed edges --bipartite --source user --target item --header --out vectors.npy");
    assert_eq!(directory.read_text("vectors.names.txt"), "source:1\ntarget:1\n");
}

#[cfg(feature = "conpi")]
#[test]
fn outputs_do_not_overwrite_files_of_vectors_setting() {
    let directory = TestDirectory::with_edges(crate::graphs::create_clique_graph());
    directory.run_command("embed edges --out input.npy --method laplacian --set dim=4");
    directory.write_file("config", "[conpi-pair]\nvectors = './input.npy'\n");
    for arguments in [
        "train edges --method conpi-pair --set vectors=input.npy --out input.npy",
        "predict edges --method conpi-pair --set vectors=input.npy --html input.names.txt",
        "compare edges --methods conpi-pair --config config --html input.npy",
    ] {
        directory.assert_fails_with(arguments, &["overwritten"]);
    }
}
