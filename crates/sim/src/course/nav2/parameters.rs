//! Reads a Nav2 parameter file. What it leaves out has Nav2's default.

use std::str::FromStr;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_yaml_ng::Value;

use super::Nav2;

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Costmap {
    pub rolling_window: bool,
    pub width: f32,
    pub height: f32,
    pub resolution: f32,
    pub robot_radius: f32,
    pub track_unknown_space: bool,
    pub trinary_costmap: bool,
    pub lethal_cost_threshold: i8,
    plugins: Vec<String>,
}

impl Default for Costmap {
    fn default() -> Self {
        Self {
            rolling_window: false,
            width: 5.0,
            height: 5.0,
            resolution: 0.1,
            robot_radius: 0.1,
            track_unknown_space: false,
            trinary_costmap: true,
            lethal_cost_threshold: 100,
            plugins: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Inflation {
    pub inflation_radius: f32,
    pub cost_scaling_factor: f32,
}

impl Default for Inflation {
    fn default() -> Self {
        Self { inflation_radius: 0.55, cost_scaling_factor: 10.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Plugin {
    #[serde(rename = "nav2_navfn_planner::NavfnPlanner", alias = "nav2_navfn_planner/NavfnPlanner")]
    NavFn,
    #[serde(rename = "nav2_smac_planner::SmacPlanner2D", alias = "nav2_smac_planner/SmacPlanner2D")]
    Smac2d,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Planner {
    pub plugin: Plugin,
    pub allow_unknown: bool,
    pub cost_travel_multiplier: f32,
    downsample_costmap: bool,
    downsampling_factor: usize,
}

impl Default for Planner {
    fn default() -> Self {
        Self {
            plugin: Plugin::NavFn,
            allow_unknown: true,
            cost_travel_multiplier: 1.0,
            downsample_costmap: false,
            downsampling_factor: 1,
        }
    }
}

impl Planner {
    pub fn downsampling(&self) -> usize {
        if self.plugin == Plugin::Smac2d && self.downsample_costmap { self.downsampling_factor } else { 1 }
    }
}

impl FromStr for Nav2 {
    type Err = String;

    fn from_str(yaml: &str) -> Result<Self, String> {
        let file: Value = serde_yaml_ng::from_str(yaml).map_err(|error| error.to_string())?;
        let global = &file["global_costmap"]["global_costmap"]["ros__parameters"];
        let costmap: Costmap = read("global_costmap", global)?.ok_or("global_costmap is missing")?;
        let layers = || costmap.plugins.iter().map(|name| &global[name]);

        let mut topics = layers().filter_map(|layer| layer["map_topic"].as_str());
        let margin_m = match topics.find_map(|topic| topic.rsplit_once("farfield/")) {
            Some((_, "map")) => None,
            Some((_, "nav2_map")) => {
                let margin = &file["/**/farfield"]["ros__parameters"]["nav2_margin_m"];
                Some(read("nav2_margin_m", margin)?.ok_or("/**/farfield needs its nav2_margin_m")?)
            }
            _ => return Err("no layer has farfield/nav2_map or farfield/map as its map_topic".into()),
        };
        let inflation = layers().find(|layer| layer["plugin"] == "nav2_costmap_2d::InflationLayer");
        let inflation: Option<Inflation> = read("the inflation layer", inflation.unwrap_or(&Value::Null))?;

        let server = &file["planner_server"]["ros__parameters"];
        let name = server["planner_plugins"][0].as_str().unwrap_or("GridBased");
        let planner: Planner = read(name, &server[name])?.unwrap_or_default();

        if !costmap.rolling_window {
            return Err("only a costmap with rolling_window: true is simulated".into());
        }
        // Past these, a step would take minutes or all memory.
        for (name, value, range) in [
            ("resolution", costmap.resolution, 0.05..=2.0),
            ("nav2_margin_m", margin_m.unwrap_or(0.0), 0.0..=10.0),
            ("inflation_radius", inflation.as_ref().map_or(0.0, |layer| layer.inflation_radius), 0.0..=10.0),
            ("downsampling_factor", planner.downsampling() as f32, 1.0..=10.0),
            ("cost_travel_multiplier", planner.cost_travel_multiplier, 0.0..=1e4),
        ] {
            if !range.contains(&value) {
                return Err(format!("{name}: expected {} to {}, found {value}", range.start(), range.end()));
            }
        }
        Ok(Self { margin_m, costmap, inflation, planner })
    }
}

fn read<T: DeserializeOwned>(name: &str, value: &Value) -> Result<Option<T>, String> {
    Option::deserialize(value).map_err(|error| format!("{name}: {error}"))
}
