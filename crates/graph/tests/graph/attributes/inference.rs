//! Type inference, against manually derived results.

use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::*;

/// Checks each case of cells, separated by ` / `, and the expected attribute.
#[track_caller]
fn assert_columns(cases: &[(&str, &str)]) {
    for (cells, expected) in cases {
        let loaded = read_table("value", &Vec::from_iter(cells.split(" / ")));
        assert_eq!(format_attribute(&loaded.graph, "value"), *expected, "{cells}");
    }
}

fn generate_rows(count: usize, format_row: impl Fn(usize) -> String) -> Vec<String> {
    (0..count).map(format_row).collect()
}

#[test]
fn numbers_are_read_as_people_write_them() {
    assert_columns(&[
        ("1 / -2.5 / 3e2 / NA /  / NaN / NULL / ? / inf", "number: 1 / -2.5 / 300 / _ / _ / _ / _ / _ / _"),
        ("0,5 / 1,234 / 1.000,25 / 1,5E+03", "number: 0.5 / 1.234 / 1000.25 / 1500"),
        ("1,234.5 / 1,234 / 2 000 / 1'000", "number: 1234.5 / 1234 / 2000 / 1000"),
        ("12% / 7.5 % / −3%", "number: 0.12 / 0.075 / -0.03"),
        ("$1,200 / -$3.50 / ($4) / 5", "number: 1200 / -3.5 / -4 / 5"),
        ("12,50 € / 1.300,00 €", "number: 12.5 / 1300"),
        ("(2.5) / 3- / １２.５", "number: -2.5 / -3 / 12.5"),
        ("$1 / €1", "category: $1 / €1"),
    ]);
}

#[test]
fn ambiguous_comma_is_reported() {
    let loaded = read_table("value", &["1,234", "987"]);
    assert_eq!(format_attribute(&loaded.graph, "value"), "number: 1234 / 987");
    assert!(has_note(&loaded, r#""1,234" of "value" for the node "n0" was read with a thousands separator"#));
    assert!(read_table("value", &["1,234", "9.5"]).notes.iter().all(|note| !note.to_string().contains("thousands")));
}

#[test]
fn codes_and_booleans_are_categories() {
    assert_columns(&[
        ("02134 / 90210 / 10001", "category: 02134 / 90210 / 10001"),
        ("True / FALSE / true / NA", "category: true / false / true / _"),
        ("0 / 1.0 / 1", "category: 0 / 1 / 1"),
        ("US / NA / DE /  / other", "category: US / NA / DE / _ / other"),
        ("USA / NA / DEU", "category: USA / _ / DEU"),
        ("New York / Oslo / New York", "category: New York / Oslo / New York"),
    ]);
    assert_eq!(
        format_report(&read_table("zipCode\tsize", &["90210\t90210", "10001\t10001"])),
        "attributes: zipCode (category), size (number)"
    );
}

#[test]
fn lists_are_tags() {
    assert_columns(&[
        ("b|a / c / ", "tags: a|b / c / _"),
        ("a;b / b; c", "tags: a|b / b|c"),
        ("a, b / c", "tags: a|b / c"),
        (r#"["a","b, c"] / [] / ['it\'s', "\u00e9\ud83d\ude00"]"#, "tags: a|b, c / _ / it's|é😀"),
        ("['a' 'b'] / {c,d}", "tags: a|b / c|d"),
        ("[3, 17] / [4, 5, 6] / [3]", "tags: 17|3 / 4|5|6 / 3"),
        ("Smith, J.|Lee, A. / Lee, A.", "tags: Lee, A.|Smith, J. / Lee, A."),
    ]);
}

#[test]
fn commas_separate_tags_only_if_items_recur() {
    let genres = ["Drama", "Film Noir", "Comedy", "War", "Crime"];
    let rows = generate_rows(50, |row| format!("{}, {}", genres[row % 5], genres[row / 10]));
    assert_eq!(format_report(&read_table("genres", &rows)), "attributes: genres (tags)");
    let rows = generate_rows(60, |row| {
        if row % 20 < 4 { format!("Land{0}, North{0}", row % 20) } else { format!("Land{}", row % 20) }
    });
    assert_eq!(format_report(&read_table("country", &rows)), "attributes: country (category)");
}

#[test]
fn words_are_text() {
    assert_columns(&[
        ("w19 w81 w146 / w19 w88 w149 w212", "text: w19 w81 w146 / w19 w88 w149 w212"),
        (
            "We study graphs, and find that links recur; often. / A short note on trees",
            "text: We study graphs, and find that links recur; often. / A short note on trees",
        ),
        ("图神经网络的链接预测 / 知识图谱的表示学习", "text: 图神经网络的链接预测 / 知识图谱的表示学习"),
    ]);
    let word_pairs = generate_rows(200, |row| format!("w{} w{}", row % 5, row / 5 % 5));
    assert_eq!(format_report(&read_table("words", &word_pairs)), "attributes: words (text)");
}

#[test]
fn dates_take_their_order_from_whole_column() {
    assert_columns(&[
        (
            "2024-03-14 / 1969-12-31T23:00:00-01:00 / 2024-03-14 10:30:00 / 9999-12-31",
            "date: 2024-03-14 / 1970-01-01 / 2024-03-14T10:30:00Z / _",
        ),
        ("01/02/2024 /  / 01/13/2024", "date: 2024-01-02 / _ / 2024-01-13"),
        ("01/02/2024 / 13/01/2024", "date: 2024-02-01 / 2024-01-13"),
    ]);
    let loaded = read_table("born", &["01/02/2024", "03/04/2024"]);
    assert_eq!(format_report(&loaded), "attributes: none; excluded: born (ambiguous dates)");
    assert!(has_hint(&loaded, Hint::DAY_FIRST));
}

#[test]
fn coordinates_are_locations() {
    assert_columns(&[
        ("59.5,10.25 / -33.5, 151", "location: POINT(10.25 59.5) / POINT(151 -33.5)"),
        ("POINT (10.25 59.5) / Point(151 -33.5)", "location: POINT(10.25 59.5) / POINT(151 -33.5)"),
    ]);
    let loaded = read_table("Longitude\thome_lat\tLatitude\thome_lng", &["10,25\t1\t59,5\t2", "151\t\t-33\t2"]);
    assert_eq!(format_attribute(&loaded.graph, "location"), "location: POINT(10.25 59.5) / POINT(151 -33)");
    assert_eq!(format_attribute(&loaded.graph, "home_location"), "location: POINT(2 1) / _");

    let projected = read_table("lat\tlon", &["5\t7", "6600000\t590000"]);
    assert_eq!(format_report(&projected), "attributes: lat (number), lon (number)");
    assert!(has_note(&projected, r#""6600000" of "lat" for the node "n1" is not a latitude"#));
}

#[test]
fn lists_and_runs_of_numbers_are_vectors() {
    assert_columns(&[
        ("[0.5, -1] /  / [ 2.  3.]", "vector: [0.5,-1] / _ / [2,3]"),
        ("0.5 1 2 / 3 4 5", "vector: [0.5,1,2] / [3,4,5]"),
        ("[np.float32(0.5), np.float32(1.0)] / [nan, nan]", "vector: [0.5,1] / _"),
        ("[1,0,1] / [0,0,2]", "vector: [1,0,1] / [0,0,2]"),
    ]);
    let loaded = read_table("emb_1\temb_0\tscore1\tscore2", &["0.5\t2\t3\t4", "\t\t5\t6"]);
    assert_eq!(format_attribute(&loaded.graph, "emb"), "vector: [2,0.5] / _");
    assert_eq!(
        format_report(&loaded),
        "attributes: emb (vector of 2, from emb_0 and emb_1), score1 (number), score2 (number)"
    );
}

#[test]
fn vector_of_wrong_length_names_column_and_line() {
    let result = try_read_table("embedding", &["[0.5,1,2]", "[0.5,1]", "[1,2,3]"], ReadOptions::default());
    assert_error_contains(result, &["nodes.txt, line 3", r#""embedding" for the node "n1" has length 2"#, "length 3"]);

    let header = Vec::from_iter((0..40).map(|index| format!("f{index}"))).join("\t");
    let result = try_read_table(&header, &[["0.5"; 40].join("\t"), ["0.5"; 39].join("\t")], ReadOptions::default());
    assert_error_contains(result, &["line 3", r#""f39" for the node "n1" is missing from a vector of 40"#]);
}

#[test]
fn bag_of_words_columns_are_one_attribute() {
    let format_row =
        |node: usize| Vec::from_iter((0..300).map(|word| if word % 150 == node { "1" } else { "0" })).join("\t");
    let rows = (0..4).map(|node| format!("n{node}\t{}\t{}\n", format_row(node), ["Theory", "Rule_Learning"][node % 2]));
    let graph = read_with_nodes("n0 n1", String::from_iter(rows), ReadOptions::default()).unwrap().graph;
    assert!(
        format_attribute(&graph, "column 2 to column 301")
            .starts_with("tags: column 152|column 2 / column 153|column 3 /")
    );
    assert_eq!(format_attribute(&graph, "column 302"), "category: Theory / Rule_Learning / Theory / Rule_Learning");
    assert_eq!((graph.attributes().len(), graph.schema().type_count()), (2, 0));

    let header = Vec::from_iter((0..300).map(|word| format!("w_{word}"))).join("\t");
    assert_eq!(
        format_attribute(&read_table(&header, &generate_rows(2, format_row)).graph, "w"),
        "tags: w_0|w_150 / w_1|w_151"
    );
}

#[test]
fn uninformative_columns_are_excluded() {
    let rows =
        generate_rows(30, |row| format!("{row}\tu-{row}\thttps://example.org/{row}\tx\t\tName {row}\t{}", row * row));
    let loaded = read_table("Unnamed: 0\tuuid\thomepage\tsite\tnote\tname\tincome", &rows);
    let expected = "attributes: income (number); excluded: Unnamed: 0 (unique values), uuid (unique values), \
                    homepage (unique values), site (constant), note (empty)";
    assert_eq!(format_report(&loaded), expected);
}

#[test]
fn last_row_beyond_sample_determines_type() {
    let mut rows = generate_rows(6000, |row| format!("{0}\t{0}\t{0}", 100 + row % 7));
    rows.push("007\t1,5\tabc".into());
    let loaded = read_table("a\tb\tc", &rows);
    assert_eq!(format_report(&loaded), "attributes: a (category), b (number), c (category)");
    assert!(has_note(&loaded, r#""abc" of "c" for the node "n6000" is not a number"#));
}

#[test]
fn node_types_may_fill_different_columns() {
    let loaded = read_table("type\tage\tgenres", &["user\t31\t", "film\t\tWar|Drama", "user\t45\t"]);
    assert_eq!(format_attribute(&loaded.graph, "age"), "number: 31 / _ / 45");
    assert_eq!(format_attribute(&loaded.graph, "genres"), "tags: _ / Drama|War / _");
}

#[test]
fn repeated_nodes_merge_their_values() {
    let loaded = read_with_nodes("a b", "id,tag,age\na,y,7\na,x,5\nb,x,\nb,x,9\n", ReadOptions::default()).unwrap();
    assert_eq!(format_attribute(&loaded.graph, "tag"), "tags: x|y / x");
    assert_eq!(format_attribute(&loaded.graph, "age"), "number: 5 / 9");
    assert!(has_note(&loaded, "several values for age"));
}

#[test]
fn result_is_independent_of_row_order() {
    let edges = String::from_iter((0..60).map(|node| format!("n{node} n{}\n", (node + 1) % 60)));
    let format_row = |row: usize| {
        format!("n{}\t{}\tk{}\tt{}|t{}\t{}/02/2024\n", row % 60, row * 37 % 11, row % 4, row % 9, row % 5, 1 + row % 13)
    };
    for row_count in [60, 80] {
        let mut rows = generate_rows(row_count, format_row);
        let read_rows = |rows: &[String]| {
            read_with_nodes(&edges, format!("id\ta\tb\tc\td\n{}", rows.concat()), ReadOptions::default()).unwrap().graph
        };
        let expected = read_rows(&rows);
        assert_eq!(expected.attributes().len(), 4);
        for seed in 0..5 {
            rows.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
            assert_eq!(read_rows(&rows), expected);
        }
    }
}
