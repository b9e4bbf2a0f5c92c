use std::collections::HashMap;
use std::fmt;

use farfield_raster::{GROUND, OBSTACLE, Raster, Rgb, UNKNOWN};
use serde::Deserialize;

use crate::codec::Coded;

/// How a label image marks a class: `3`, `"#80ff00"` or `[128, 255, 0]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Written")]
pub enum Code {
    /// A grey level or a palette index.
    Number(u16),
    Colour(Rgb),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, \"#rrggbb\" or [red, green, blue]")]
enum Written {
    Number(u16),
    Channels(Rgb),
    Hex(String),
}

impl TryFrom<Written> for Code {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Number(number) => Ok(Self::Number(number)),
            Written::Channels(colour) => Ok(Self::Colour(colour)),
            Written::Hex(text) => (text.trim().strip_prefix('#'))
                .and_then(|digits| hex::FromHex::from_hex(digits).ok())
                .map(Self::Colour)
                .ok_or_else(|| format!("expected a colour such as \"#80ff00\", but found {text:?}")),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Colour(colour) => write!(f, "\"#{}\"", hex::encode(colour)),
        }
    }
}

/// Which codes are ground and which obstacle. By default: 0 unknown, 1 ground, 2 obstacle.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Lists")]
pub struct ClassMap {
    labels: HashMap<Code, u8>,
    /// With an `unknown` list, an unlisted code is a mistake. Without one, it is unknown.
    complete: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Lists {
    ground: Vec<Code>,
    obstacle: Vec<Code>,
    unknown: Option<Vec<Code>>,
}

impl TryFrom<Lists> for ClassMap {
    type Error = String;

    fn try_from(Lists { ground, obstacle, unknown }: Lists) -> Result<Self, String> {
        let (mut labels, complete) = (HashMap::new(), unknown.is_some());
        for (codes, label) in [(ground, GROUND), (obstacle, OBSTACLE), (unknown.unwrap_or_default(), UNKNOWN)]
        {
            if let Some(code) = codes.iter().find(|&&code| *labels.entry(code).or_insert(label) != label) {
                return Err(format!("{code} is listed under two classes"));
            }
        }
        Ok(Self { labels, complete })
    }
}

impl Default for ClassMap {
    fn default() -> Self {
        let labels = [UNKNOWN, GROUND, OBSTACLE].map(|label| (Code::Number(label.into()), label));
        Self { labels: labels.into(), complete: true }
    }
}

impl ClassMap {
    pub fn apply(&self, image: Coded) -> Result<Raster<'static, u8>, String> {
        let by_colour = |colour: Rgb| {
            let grey = (colour == [colour[0]; 3]).then_some(Code::Number(colour[0].into()));
            [Some(Code::Colour(colour)), grey]
        };
        match image {
            Coded::Colour(colours) => self.translate(&colours, by_colour),
            Coded::Grey(levels) => self.translate(&levels, |level| {
                [Some(Code::Number(level)), u8::try_from(level).ok().map(|grey| Code::Colour([grey; 3]))]
            }),
            // An optimiser turns a grey PNG into a palette of greys, in any order.
            Coded::Palette { indices, colours } if colours.iter().all(|&colour| colour == [colour[0]; 3]) => {
                let colour = |index| colours.get(usize::from(index)).copied().unwrap_or_default();
                self.translate(&indices, |index| by_colour(colour(index)))
            }
            Coded::Palette { indices, colours } => self.translate(&indices, |index| {
                [
                    colours.get(usize::from(index)).map(|&colour| Code::Colour(colour)),
                    Some(Code::Number(index)),
                ]
            }),
        }
    }

    fn find(&self, spellings: [Option<Code>; 2]) -> Option<u8> {
        spellings.iter().flatten().find_map(|code| self.labels.get(code).copied())
    }

    fn translate<T: Copy + PartialEq>(
        &self,
        image: &Raster<T>,
        spellings: impl Fn(T) -> [Option<Code>; 2],
    ) -> Result<Raster<'static, u8>, String> {
        let mut labels = Vec::with_capacity(image.pixels().len());
        for run in image.pixels().chunk_by(|a, b| a == b) {
            let Some(label) = self.find(spellings(run[0])).or((!self.complete).then_some(UNKNOWN)) else {
                let found: Vec<String> = spellings(run[0]).iter().flatten().map(Code::to_string).collect();
                return Err(format!(
                    "expected 0 (unknown), 1 (ground), 2 (obstacle) or a class map's codes, but found {} at ({}, {})",
                    found.join(" or "),
                    labels.len() % image.width(),
                    labels.len() / image.width(),
                ));
            };
            labels.resize(labels.len() + run.len(), label);
        }
        Ok(Raster::new(image.width(), image.height(), labels))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grey_palette_and_colour_give_the_same_labels() {
        let map: ClassMap = toml::from_str("ground = [7, '#00FF00']\nobstacle = [9, [255, 0, 0]]").unwrap();
        let colours = vec![[0, 255, 0], [255, 0, 0], [1, 2, 3]];
        for image in [
            Coded::Grey(Raster::new(3, 1, vec![7, 9, 200])),
            Coded::Colour(Raster::new(3, 1, colours.clone())),
            Coded::Colour(Raster::new(3, 1, vec![[7; 3], [9; 3], [0; 3]])),
            Coded::Palette { indices: Raster::new(3, 1, vec![0, 1, 2]), colours },
            Coded::Palette { indices: Raster::new(3, 1, vec![7, 9, 0]), colours: vec![[5, 6, 7]; 10] },
        ] {
            assert_eq!(map.apply(image).unwrap().pixels(), [GROUND, OBSTACLE, UNKNOWN]);
        }
    }

    #[test]
    fn a_shuffled_palette_of_greys_is_read_by_its_levels() {
        let image = Coded::Palette { indices: Raster::new(2, 1, vec![0, 1]), colours: vec![[1; 3], [2; 3]] };
        assert_eq!(ClassMap::default().apply(image).unwrap().pixels(), [GROUND, OBSTACLE]);
        let short: ClassMap = toml::from_str("ground = [1]\nobstacle = [2]").unwrap();
        let colours = vec![[0; 3], [2; 3], [1; 3]];
        let image = Coded::Palette { indices: Raster::new(3, 1, vec![0, 1, 2]), colours };
        assert_eq!(short.apply(image).unwrap().pixels(), [UNKNOWN, OBSTACLE, GROUND]);
    }

    #[test]
    fn mistakes_are_named() {
        let error = ClassMap::default().apply(Coded::Grey(Raster::new(2, 1, vec![1, 255]))).unwrap_err();
        assert!(error.contains("255") && error.contains("(1, 0)"), "{error}");
        let error = toml::from_str::<ClassMap>("ground = [1]\nobstacle = [1]").unwrap_err();
        assert!(error.to_string().contains("two classes"), "{error}");
    }
}
