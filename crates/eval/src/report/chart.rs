//! Charts as inline SVG and HTML, coloured by the page's style sheet.

use maud::{Markup, html};

use crate::Bin;

const SIZE: [f64; 2] = [440.0, 250.0];
const LEFT: f64 = 40.0;
const RIGHT: f64 = SIZE[0] - 18.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = SIZE[1] - 38.0;
/// Lines with no more points than this get a dot, and a tooltip, on each.
const MAX_DOTS: usize = 12;

/// A series is coloured by its place in the list, as is its name in the [`legend`].
pub fn legend(names: &[&str]) -> Markup {
    html! { p.legend { @for (n, name) in names.iter().enumerate() { span class={ "series-" (n) } { (name) } } } }
}

pub fn lines(title: &str, x_name: &str, series: &[Vec<(f64, f64)>]) -> Markup {
    let points = || series.iter().flatten();
    let x = Axis::over(points().map(|point| point.0), LEFT, RIGHT);
    let y = Axis::over(points().map(|point| point.1), BOTTOM, TOP);
    let marks = html! {
        @for tick in x.ticks() { text x=(x.at(tick)) y=(BOTTOM + 16.0) text-anchor="middle" { (tick) } }
        text x=(LEFT.midpoint(RIGHT)) y=(SIZE[1] - 4.0) text-anchor="middle" { (x_name) }
        @for (n, line) in series.iter().enumerate().rev() {
            g class={ "series-" (n) } {
                polyline points={ @for &(across, up) in line { (x.at(across)) "," (y.at(up)) " " } } {}
                @for &(across, up) in line.iter().filter(|_| line.len() <= MAX_DOTS) {
                    circle cx=(x.at(across)) cy=(y.at(up)) r="3" { title { (format!("{x_name} {across}: {up:.1}%")) } }
                }
            }
        }
    };
    frame(title, &y, marks)
}

/// A dot's area follows its share of the pixels.
pub fn reliability(title: &str, bins: &[Bin]) -> Markup {
    let [x, y] =
        [(LEFT, RIGHT), (BOTTOM, TOP)].map(|(from, to)| Axis::over([0.0, 100.0].into_iter(), from, to));
    let marks = html! {
        @for tick in x.ticks() { text x=(x.at(tick)) y=(BOTTOM + 16.0) text-anchor="middle" { (tick) "%" } }
        text x=(LEFT.midpoint(RIGHT)) y=(SIZE[1] - 4.0) text-anchor="middle" { "confidence in ground" }
        line.ideal x1=(LEFT) y1=(BOTTOM) x2=(RIGHT) y2=(TOP) {}
        g.series-0 {
            polyline points={ @for bin in bins { (x.at(bin.confidence)) "," (y.at(bin.ground)) " " } } {}
            @for Bin { confidence, ground, pixels } in bins {
                circle cx=(x.at(*confidence)) cy=(y.at(*ground)) r=(format!("{:.1}", pixels.sqrt().max(1.5))) {
                    title { (format!("{pixels:.1}% of the pixels have a confidence near {confidence:.0}%, and {ground:.0}% of them are ground")) }
                }
            }
        }
    };
    frame(title, &y, marks)
}

/// A group of bars for each name, with a bar for each series. They lie level, so a name of any length has room.
pub fn bars(title: &str, groups: &[(String, Vec<Option<f64>>)]) -> Markup {
    let most = groups.iter().flat_map(|(_, values)| values).flatten().copied().fold(10.0, f64::max);
    html! {
        figure.chart.bars {
            figcaption { (title) }
            @for (name, values) in groups {
                span.name { (name) }
                div {
                    @for (n, &value) in values.iter().enumerate() {
                        div class={ "bar series-" (n) } style=(format!("--share:{:.3}", value.unwrap_or(0.0) / most)) {
                            (value.map_or("too few to tell".into(), |value| format!("{value:.1}%")))
                        }
                    }
                }
            }
        }
    }
}

fn frame(title: &str, y: &Axis, marks: Markup) -> Markup {
    html! {
        figure.chart {
            figcaption { (title) }
            svg viewBox={ "0 0 " (SIZE[0]) " " (SIZE[1]) } role="img" aria-label=(title) {
                @for tick in y.ticks() {
                    line x1=(LEFT) x2=(RIGHT) y1=(y.at(tick)) y2=(y.at(tick)) {}
                    text x=(LEFT - 6.0) y=(y.at(tick) + 4.0) text-anchor="end" { (tick) "%" }
                }
                (marks)
            }
        }
    }
}

/// From one round number to another, in whole steps.
struct Axis {
    low: f64,
    step: f64,
    steps: u32,
    pixels: [f64; 2],
}

impl Axis {
    fn over(values: impl Iterator<Item = f64>, from_px: f64, to_px: f64) -> Self {
        let (low, high) =
            values.map(|v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 100.0));
        let round_steps = (0..).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
        let step = round_steps.take(60).find(|step| high - low <= 7.0 * step).unwrap_or(1.0);
        let low = (low / step).floor() * step;
        Self { low, step, steps: ((high - low) / step).ceil().max(1.0) as u32, pixels: [from_px, to_px] }
    }

    fn ticks(&self) -> impl Iterator<Item = f64> + use<'_> {
        (0..=self.steps).map(|n| self.low + f64::from(n) * self.step)
    }

    fn at(&self, value: f64) -> f64 {
        let share = (value - self.low) / (self.step * f64::from(self.steps));
        (10.0 * (self.pixels[0] + share * (self.pixels[1] - self.pixels[0]))).round() / 10.0
    }
}
