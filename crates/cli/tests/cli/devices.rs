//! `--device`, and the `devices` command.

use crate::{graphs::*, test_directory::*};

#[test]
fn device_without_its_feature_is_listed_as_unavailable_and_rejected() {
    let directory = TestDirectory::with_trained_model(create_clique_graph(), "--device cpu");
    let devices = directory.run_table("devices");
    assert_eq!([&devices[0]["device"], &devices[0]["available"]], ["cpu", "yes"]);
    for (row, is_compiled) in devices[1..].iter().zip([cfg!(feature = "wgpu"), cfg!(feature = "cuda")]) {
        let device = &row["device"];
        let feature = format!("--features {device}");
        assert_eq!(row["detail"].contains(&feature), !is_compiled);
        if !is_compiled {
            assert_eq!(row["available"], "no");
            directory
                .assert_fails_with(&format!("train edges --out new --device {device}"), &[&feature, "--device cpu"]);
            directory.assert_fails_with(&format!("recommend model --device {device}"), &[&feature, "--device cpu"]);
        }
    }
    assert_eq!(directory.run_json("devices")[2]["device"], "cuda");
}

/// These tests require a GPU adapter.
#[cfg(feature = "wgpu")]
mod on_wgpu {
    use super::*;

    #[test]
    fn gpu_trained_model_scores_match_on_cpu() {
        let directory = TestDirectory::with_edges(create_clique_graph());
        let flags = "--method conpi-pair --set dim=16 --set epochs=1 --set batch_size=4096";
        let stderr = directory.run_command(&format!("train edges --out model --device wgpu {flags}")).stderr;
        assert!(stderr.contains("conpi-pair runs on wgpu ("), "{stderr}");
        let [gpu_rows, cpu_rows] =
            ["wgpu", "cpu"].map(|device| directory.run_table(&format!("score model edges --device {device}")));
        assert!(gpu_rows.len() > 100 && gpu_rows.len() == cpu_rows.len());
        for (gpu_row, cpu_row) in gpu_rows.iter().zip(&cpu_rows) {
            assert!(
                (parse_number(gpu_row, "score") - parse_number(cpu_row, "score")).abs() < 1e-4,
                "{gpu_row:?} differs from {cpu_row:?}"
            );
        }
    }

    #[test]
    fn method_without_gpu_support_reports_cpu_fallback() {
        let directory = TestDirectory::with_trained_model(create_clique_graph(), "");
        for arguments in ["train edges --out new --method adamic-adar", "recommend model"] {
            let stderr = directory.run_command(&format!("{arguments} --device wgpu")).stderr;
            assert!(stderr.contains("adamic-adar has no GPU path, and runs on the CPU"), "{stderr}");
        }
    }

    /// Environment variables can disable the drivers only on Linux.
    #[cfg(target_os = "linux")]
    #[test]
    fn missing_adapter_error_has_hint() {
        let directory = TestDirectory::with_edges(create_clique_graph());
        let mut command = directory.build_command();
        for variable in ["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"] {
            command.env(variable, directory.resolve_path("no-driver.json"));
        }
        let assertion = command.args(["train", "edges", "--out", "model", "--device", "wgpu"]).assert().code(1);
        let stderr = String::from_utf8_lossy(&assertion.get_output().stderr);
        assert!(stderr.contains("no adapter was found; install") && stderr.contains("--device cpu"), "{stderr}");
    }
}
