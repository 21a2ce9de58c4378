//! Escaping in results, and messages in place of sentinel values and empty tables.

use std::collections::BTreeSet;

use crate::{graphs::*, test_directory::*};

/// Each name, and its cell in a result table.
const ESCAPED_NAMES: [(&str, &str); 6] = [
    ("=1+1", "'=1+1"),
    ("'=1+1", "''=1+1"),
    ("@SUM(A1)", "'@SUM(A1)"),
    ("-A1", "'-A1"),
    ("-1", "-1"),
    ("'tis", "'tis"),
];

#[test]
fn formulas_are_escaped_in_result_tables_and_read_back_exactly() {
    let get_name = |index: usize| ESCAPED_NAMES.get(index).map_or(format!("p{index}"), |names| names.0.to_owned());
    let directory = TestDirectory::with_trained_model(
        format_clique_graph("source,target\n", |source, target| format!("{},{}", get_name(source), get_name(target))),
        "",
    );
    let table = directory.run_command("recommend model --per-node 1").stdout;
    let sources = Vec::from_iter(parse_tsv(&table).into_iter().map(|row| row["source"].clone()));
    assert_eq!(
        sources[..6].iter().map(String::as_str).collect::<BTreeSet<_>>(),
        ESCAPED_NAMES.map(|names| names.1).into()
    );

    directory.write_file("table", &table);
    let get_pairs = |arguments| {
        let rows = directory.run_json(arguments).as_array().unwrap().clone();
        Vec::from_iter(rows.iter().map(|row| ["source", "target", "score"].map(|column| row[column].clone())))
    };
    assert_eq!(get_pairs("score model table"), get_pairs("recommend model --per-node 1"));
    assert_eq!(directory.score_pairs("'@SUM(A1) '-A1", ""), directory.score_pairs("@SUM(A1) -A1", ""));

    directory.write_file("columns", "source\ttarget\n'@SUM(A1)\t'-A1\n");
    let scored_row = &parse_tsv(&directory.run_command("score model columns").stdout)[0];
    assert_eq!([&scored_row["source"], &scored_row["target"]], ["'@SUM(A1)", "'-A1"]);

    directory.run_command("split edges --out parts");
    let names = BTreeSet::from_iter(directory.read_table("parts/train.tsv").iter().flat_map(get_endpoints));
    assert_eq!(names, (0..72).map(get_name).collect());
}

#[test]
fn json_escapes_display_controls_without_changing_values() {
    const SUFFIX: &str = "\u{7f}\u{9b}\u{202e}";
    let directory = TestDirectory::with_trained_model(
        format_clique_graph("source,target\n", |source, target| format!("p{source}{SUFFIX},p{target}{SUFFIX}")),
        "",
    );
    for arguments in ["recommend model --top 1".to_owned(), format!("explain model p0{SUFFIX} p1{SUFFIX}")] {
        let output = directory.run_command(&format!("{arguments} --json")).stdout;
        assert!(!output.contains(|character| SUFFIX.contains(character)), "{output:?}");
        assert!(directory.run_json(&arguments).to_string().contains(&format!("\"p0{SUFFIX}\"")));
    }
}

fn train_typed_model() -> TestDirectory {
    let header = "source,relation,target,source_type,target_type\n";
    TestDirectory::with_trained_model(
        format_bipartite_graph(header, |drug, disease| format!("drug{drug},treats,disease{disease},drug,disease")),
        "",
    )
}

#[test]
fn explain_gives_reason_for_impossible_pair() {
    let directory = train_typed_model();
    for (pair, expected) in [
        ("disease0 drug1", r#""treats" runs the other way, from type "drug" to type "disease""#),
        ("drug0 drug1", r#"no known link from type "drug" to type "drug""#),
        ("drug0 drug0", "never linked to itself"),
    ] {
        let output = directory.run_command(&format!("explain model {pair}")).stdout;
        assert!(output.contains(expected) && !output.contains("e38"), "{output}");
        assert!(
            directory.run_json(&format!("explain model {pair}"))["impossible_reason"]
                .as_str()
                .unwrap()
                .contains(expected)
        );
    }
}

#[test]
fn empty_recommendations_have_reason() {
    let directory = train_typed_model();
    directory.write_file(
        "excluded",
        (0..20).fold("source,target\n".to_owned(), |text, index| text + &format!("drug0,disease{index}\n")),
    );
    for (flags, expected) in [
        ("--top 0", "count is 0"),
        ("--source-type disease", "run the other way"),
        ("--source-type drug --target-type drug", r#"no known link goes from type "drug" to type "drug""#),
        ("--node disease0 --source-type drug --target-type drug", "no known link"),
        ("--node drug0 --exclude excluded", "already known or is excluded"),
    ] {
        let output = directory.run_command(&format!("recommend model {flags}"));
        assert!(parse_tsv(&output.stdout).is_empty() && output.stderr.contains(expected), "{flags}: {}", output.stderr);
    }
    assert!(!directory.run_command("recommend model").stderr.contains("no recommendations"));
}

#[test]
fn weights_outside_f32_range_get_accurate_message() {
    let create_edges = |weight| TestDirectory::with_edges(format!("source,target,weight\na,b,1\nb,c,{weight}\n"));
    for weight in ["1e300", "1e999"] {
        create_edges(weight).assert_fails_with("info edges", &["line 3", weight, "exceeds 3.4e38"]);
    }
    for weight in ["-1e-300", "inf", "nan"] {
        create_edges(weight).assert_fails_with("info edges", &["finite number and not negative"]);
    }
    for (weight, is_rounded) in
        [("1e-300", true), ("1e-999", true), ("0e-10", false), ("-0.0", false), ("1e-30", false)]
    {
        assert_eq!(
            create_edges(weight).run_command("info edges").stderr.contains("1 positive weight rounded to 0"),
            is_rounded,
            "{weight}"
        );
    }
}
