//! How a run is paid for, from the `[run]` and `[vgpu]` sections of the official configuration.

use anyhow::{Result, bail};

/// The members of a submission that choose between credits and reserved GPUs.
#[derive(Debug)]
pub(super) struct Payment {
    pub(super) pay_type: &'static str,
    pub(super) priority: Option<u8>,
    pub(super) vgpu_allocation: Option<u8>,
    pub(super) ignore_memory_limit: Option<bool>,
}

impl Payment {
    /// `setting` gives the value of a name such as `run.pay_type`. A value that is not understood
    /// is an error, since another way of paying could cost money.
    pub(super) fn read(setting: impl Fn(&str) -> Option<String>) -> Result<Self> {
        // The official client once kept the pay type under `[vgpu]`, and still honours that.
        let name = setting("run.pay_type").or_else(|| setting("vgpu.pay_type"));
        let pay_type = match name
            .map(|name| name.replace(' ', "_").to_uppercase())
            .as_deref()
        {
            None | Some("AUTO") => "AUTO",
            Some("CREDITS" | "FLEX_CREDIT") => "FLEX_CREDIT",
            Some("VGPU" | "GPU_RESERVED") => "GPU_RESERVED",
            Some(_) => bail!("the Tidy3D setting `pay_type` must be `AUTO`, `CREDITS` or `VGPU`"),
        };
        let number = |name: &str, allowed: &[u8]| match setting(name).map(|text| text.parse()) {
            None => Ok(None),
            Some(Ok(number)) if allowed.contains(&number) => Ok(Some(number)),
            Some(_) => bail!("the Tidy3D setting `{name}` must be one of {allowed:?}"),
        };
        const SWITCH: &str = "vgpu.ignore_memory_limit";
        Ok(Self {
            pay_type,
            priority: number("vgpu.priority", &Vec::from_iter(1..=10))?,
            vgpu_allocation: number("vgpu.vgpu_allocation", &[1, 2, 4, 8])?,
            ignore_memory_limit: (setting(SWITCH).map(|text| parse_boolean(SWITCH, &text)))
                .transpose()?,
        })
    }
}

pub(super) fn parse_boolean(name: &str, text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => bail!("the Tidy3D setting `{name}` must be `true` or `false`"),
    }
}
