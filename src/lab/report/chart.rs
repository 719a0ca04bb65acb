//! Charts as SVG. However many points a series has, about as many are drawn as the chart has pixels.

use std::collections::HashSet;

use anyhow::Result;
use plotters::prelude::*;

use super::{Section, Table};

const SIZE: (u32, u32) = (940, 320);
const LEGEND_WIDTH: u32 = 230;
const LONGEST_LABEL: usize = 32;
const FONT: (&str, u32) = ("sans-serif", 15);
/// Okabe and Ito's, which readers with colour blindness can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

type Point = (f64, f64);

pub enum Marks {
    Line(Vec<Point>),
    Dots(Vec<Point>),
    /// A line with a dot, and perhaps an interval, at each point.
    Estimates(Vec<(Point, Option<(f64, f64)>)>),
    /// Two opposite corners each, and an opacity.
    Boxes(Vec<(Point, Point, f64)>),
}

pub struct Chart {
    pub x_label: String,
    pub y_label: &'static str,
    /// Whether the horizontal axis is logarithmic.
    pub log_x: bool,
    /// The horizontal axis reaches at least from zero to here.
    pub x_end: Option<f64>,
    pub series: Vec<(String, Marks)>,
}

impl Marks {
    /// The point, and the low and high ends of what is drawn there.
    fn rows(&self) -> Vec<(Point, Option<(f64, f64)>)> {
        match self {
            Marks::Line(points) | Marks::Dots(points) => points.iter().map(|&point| (point, None)).collect(),
            Marks::Estimates(estimates) => estimates.clone(),
            Marks::Boxes(boxes) => boxes
                .iter()
                .map(|&(from, to, _)| ((from.0.midpoint(to.0), to.1), (from.1 != 0.0).then_some((from.1, to.1))))
                .collect(),
        }
    }

    fn corners(&self) -> Vec<Point> {
        match self {
            Marks::Boxes(boxes) => boxes.iter().flat_map(|&(from, to, _)| [from, to]).collect(),
            // An interval from few runs can be so wide that it would flatten everything else.
            _ => self
                .rows()
                .into_iter()
                .map(|((x, y), interval)| (x, interval.map_or(y, |interval| interval.1.min(1.5 * y))))
                .collect(),
        }
    }
}

/// Keeps the lowest and the highest point of each column of pixels, in their order.
fn thin_line(points: &[Point], column: impl Fn(f64) -> i64) -> Vec<Point> {
    let extremes = |run: &[Point]| {
        let by_height = |&first: &usize, &second: &usize| run[first].1.total_cmp(&run[second].1);
        let (low, high) =
            ((0..run.len()).min_by(by_height).unwrap_or(0), (0..run.len()).max_by(by_height).unwrap_or(0));
        [run[low.min(high)], run[low.max(high)]]
    };
    points.chunk_by(|first, second| column(first.0) == column(second.0)).flat_map(extremes).collect()
}

/// XML has no way to write a control character. A long name keeps both ends, since variants differ in their last words.
fn label(name: &str) -> String {
    let mut letters = Vec::from_iter(name.replace(char::is_control, " ").chars());
    if letters.len() > LONGEST_LABEL {
        letters.splice(LONGEST_LABEL / 2..=letters.len() - LONGEST_LABEL / 2, ['…']);
    }
    String::from_iter(letters)
}

fn tick(value: f64) -> String {
    let text = crate::lab::units::number(value);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

impl Chart {
    pub fn new(x_label: &str, y_label: &'static str, series: Vec<(String, Marks)>) -> Chart {
        Chart { x_label: x_label.into(), y_label, log_x: false, x_end: None, series }
    }

    /// `None` if there is nothing to draw.
    pub fn into_section(mut self, id: &str, title: &str, note: &str) -> Result<Option<Section>> {
        self.series.retain(|(_, marks)| !marks.corners().is_empty());
        if self.series.is_empty() {
            return Ok(None);
        }
        let rows = self.series.iter().flat_map(|(name, marks)| {
            marks.rows().into_iter().map(|((x, y), interval)| {
                let [low, high] = interval
                    .map_or([String::new(), String::new()], |(low, high)| [low, high].map(|end| end.to_string()));
                [name.clone(), x.to_string(), y.to_string(), low, high]
            })
        });
        let table = Table::new(["series", &self.x_label, self.y_label, "low", "high"], rows);
        Ok(Some(Section { svg: Some(self.draw()?), ..Section::of_table(id, title, note, table) }))
    }

    fn draw(&self) -> Result<String> {
        let place = |(x, y): Point| (if self.log_x { x.log10() } else { x }, y);
        let corners = Vec::from_iter(self.series.iter().flat_map(|(_, marks)| marks.corners()).map(place));
        let xs = || corners.iter().map(|corner| corner.0).chain(self.x_end.into_iter().flat_map(|end| [0.0, end]));
        let (left, right) = (xs().fold(f64::MAX, f64::min), xs().fold(f64::MIN, f64::max));
        let margin = if right > left { (right - left) / 100.0 } else { left.abs().max(1.0) / 10.0 };
        let (left, right) = (if self.x_end.is_some() { left } else { left - margin }, right + margin);
        let top = Some(1.05 * corners.iter().map(|corner| corner.1).fold(0.0, f64::max))
            .filter(|&top| top > 0.0)
            .unwrap_or(1.0);
        let column = |x: f64| ((x - left) / (right - left) * f64::from(SIZE.0)) as i64;

        let mut svg = String::new();
        let root = SVGBackend::with_string(&mut svg, (SIZE.0, SIZE.1.max(20 * self.series.len() as u32 + 30)))
            .into_drawing_area();
        root.fill(&WHITE)?;
        let (plot, legend) = root.split_horizontally(SIZE.0 - LEGEND_WIDTH);
        let mut chart = ChartBuilder::on(&plot)
            .margin(10)
            .x_label_area_size(40)
            .y_label_area_size(60)
            .build_cartesian_2d(left..right, 0.0..top)?;
        let x_tick = |x: &f64| tick(if self.log_x { 10_f64.powf(*x) } else { *x });
        let x_ticks = if self.log_x { (right - left) as usize + 2 } else { 10 };
        let is_whole = !self.log_x && xs().all(|x| x.fract() == 0.0);
        let x_ticks = if is_whole { x_ticks.min((right - left) as usize + 1) } else { x_ticks };
        let mut mesh = chart.configure_mesh();
        mesh.light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(FONT)
            .x_labels(x_ticks)
            .y_labels(8);
        mesh.x_desc(&self.x_label)
            .y_desc(self.y_label)
            .x_label_formatter(&x_tick)
            .y_label_formatter(&|y| tick(*y))
            .draw()?;

        for (index, (name, marks)) in self.series.iter().enumerate() {
            // Once the colours are used up, lines are thin and dots hollow.
            let (colour, is_first_round) = (COLOURS[index % COLOURS.len()], index < COLOURS.len());
            let (pen, dot) = if is_first_round {
                (colour.stroke_width(2), colour.filled())
            } else {
                (colour.stroke_width(1), colour.stroke_width(1))
            };
            match marks {
                Marks::Line(points) => {
                    _ = chart.draw_series(LineSeries::new(
                        thin_line(&Vec::from_iter(points.iter().copied().map(place)), column),
                        pen,
                    ))?
                }
                Marks::Dots(points) => {
                    let mut taken = HashSet::new();
                    let visible = points
                        .iter()
                        .copied()
                        .map(place)
                        .filter(|&(x, y)| taken.insert((column(x) / 3, (y / top * 100.0) as i64)));
                    chart.draw_series(visible.map(|point| Circle::new(point, 2, dot)))?;
                }
                Marks::Estimates(estimates) => {
                    let intervals = estimates.iter().filter_map(|&(point, interval)| Some((place(point), interval?)));
                    chart.draw_series(intervals.map(|((x, _), (low, high))| {
                        PathElement::new([(x, low), (x, high.min(top))], colour.mix(0.5))
                    }))?;
                    chart.draw_series(LineSeries::new(estimates.iter().map(|estimate| place(estimate.0)), pen))?;
                    chart.draw_series(estimates.iter().map(|estimate| Circle::new(place(estimate.0), 3, dot)))?;
                }
                Marks::Boxes(boxes) => {
                    chart.draw_series(boxes.iter().map(|&(from, to, opacity)| {
                        Rectangle::new([place(from), place(to)], colour.mix(opacity).filled())
                    }))?;
                }
            }
            let row = 20 + 20 * index as i32;
            legend.draw(&Circle::new((8, row), 5, dot))?;
            legend.draw(&Text::new(label(name), (18, row - 6), FONT))?;
        }
        root.present()?;
        drop((chart, plot, legend, root));
        Ok(svg)
    }
}
