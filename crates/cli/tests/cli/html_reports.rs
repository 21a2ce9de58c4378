//! The HTML reports that `--html` writes.

use std::time::Duration;

use assert_cmd::Command;
use serde_json::Value;

use crate::{
    node_names::{SPECIAL_NAMES, create_graph_with_special_names},
    test_directory::*,
};

const REPORT_FILES: [&str; 3] = ["explain.html", "predict.html", "compare.html"];
const GRAPH_NAME: &str = "<img src=x onerror=window.ran=1>.csv";

fn create_reports() -> TestDirectory {
    let directory = TestDirectory::with_edges("");
    directory.write_file(GRAPH_NAME, create_graph_with_special_names());
    directory.run_with_arguments(&[
        "predict",
        GRAPH_NAME,
        "--set",
        "epochs=2",
        "--top",
        "52",
        "--out",
        "model",
        "--html",
        REPORT_FILES[1],
    ]);
    directory.run_with_arguments(&["explain", "model", SPECIAL_NAMES[0], SPECIAL_NAMES[1], "--html", REPORT_FILES[0]]);
    directory.run_with_arguments(&[
        "compare",
        GRAPH_NAME,
        "--methods",
        "jaccard,l3",
        "--runs",
        "2",
        "--html",
        REPORT_FILES[2],
    ]);
    directory
}

#[cfg(unix)]
#[test]
fn reports_contain_expected_svgs_and_no_injected_markup() {
    let directory = create_reports();
    // `predict` has 3 charts and 50 evidence diagrams. `compare` has 2 curves and 3 histograms.
    for (name, expected_svg_count) in REPORT_FILES.into_iter().zip([1, 53, 5]) {
        let page = directory.read_text(name);
        assert_eq!([page.matches("<svg").count(), page.matches("</svg>").count()], [expected_svg_count; 2], "{name}");
        for forbidden in ["<script", "<img", "<link", "href", "url(", "NaN", "inf,"] {
            assert!(!page.contains(forbidden), "{name} contains {forbidden}");
        }
    }
}

/// Replaces the document body with measurements of the rendered page, as the bytes of a JSON object.
const PROBE_SCRIPT: &str = r#"<script>onload = () => {
    document.querySelectorAll("details").forEach(details => details.open = true);
    const selectAll = selector => [...document.querySelectorAll(selector)];
    const overflowsBox = text => text.getBBox().width > text.parentNode.querySelector("rect").getBBox().width;
    const result = {
        script_ran: "ran" in window,
        injected_count: selectAll("img, script").length - 1,
        overflows_window: document.documentElement.scrollWidth > innerWidth,
        overflowing_labels: selectAll(".drawing text").filter(overflowsBox).map(text => text.textContent),
        shape_count: selectAll("path, polyline").filter(shape => shape.getTotalLength() > 0).length,
        text: document.body.textContent,
    };
    document.body.textContent = "RESULT" + [...new TextEncoder().encode(JSON.stringify(result))] + "RESULT";
}</script>"#;

fn probe_in_chromium(directory: &TestDirectory, page: &str, window_width: usize) -> Value {
    // Disables the content security policy, so that the probe runs and only escaping prevents script injection.
    directory
        .write_file("probed.html", directory.read_text(page).replace("Content-Security-Policy", "none") + PROBE_SCRIPT);
    let is_root = Command::new("id").arg("-u").unwrap().stdout == b"0\n";
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-background-networking", "--dump-dom"]);
    chromium.args(["--host-resolver-rules=MAP * ~NOTFOUND", &format!("--window-size={window_width},900")]);
    chromium.arg(format!("--user-data-dir={}", directory.resolve_path("profile").display()));
    chromium.args(is_root.then_some("--no-sandbox")).arg(directory.resolve_path("probed.html"));
    let output = chromium.timeout(Duration::from_secs(120)).output().expect("chromium must be on the PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let dom = String::from_utf8(output.stdout).unwrap();
    let bytes = dom.split("RESULT").nth(1).unwrap().split(',').map(|byte| byte.parse().expect("the probe ran"));
    serde_json::from_slice(&Vec::from_iter(bytes)).unwrap()
}

#[test]
#[ignore = "needs Chromium on the PATH"]
fn browser_renders_names_as_text_and_drawings_within_bounds() {
    let directory = create_reports();
    let expected: [&[&str]; 3] =
        [&SPECIAL_NAMES[..5], &[GRAPH_NAME, SPECIAL_NAMES[0], "degree baseline"], &[GRAPH_NAME, "jaccard"]];
    for ((page, expected), window_width) in REPORT_FILES.into_iter().zip(expected).zip([1100, 500, 500]) {
        let result = probe_in_chromium(&directory, page, window_width);
        assert!(
            result["script_ran"] == false && result["injected_count"] == 0,
            "{page} rendered a node name as markup"
        );
        assert!(result["overflows_window"] == false && result["shape_count"].as_u64() >= Some(4), "{page}");
        assert_eq!(result["overflowing_labels"], Value::Array(Vec::new()), "{page}");
        expected.iter().for_each(|text| {
            assert!(result["text"].as_str().unwrap().contains(text), "{page} does not contain {text}")
        });
    }
}
