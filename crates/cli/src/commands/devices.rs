//! `pairlink devices`.

use anyhow::Result;
use pairlink::{Device, Error, devices};
use serde_json::json;

use crate::output::{self, OutputFormat, Table};

pub fn run(output_format: OutputFormat) -> Result<()> {
    let rows = Device::ALL.map(|device| match devices::hardware(device) {
        Ok(hardware) => (device.name(), true, hardware.to_owned()),
        Err(Error::Device { problem, .. }) => (device.name(), false, problem),
        Err(error) => (device.name(), false, error.to_string()),
    });
    if output_format == OutputFormat::Json {
        return output::print_json(
            &rows
                .map(|(device, available, detail)| json!({"device": device, "available": available, "detail": detail})),
        );
    }
    let mut table = Table::new(output_format, ["device", "available", "detail"]);
    for (device, available, detail) in rows {
        table.write_row(&[device.into(), if available { "yes" } else { "no" }.into(), detail.into()])?;
    }
    table.finish()
}
