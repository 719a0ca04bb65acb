//! Summaries of repeated measurements.
//!
//! Times and sizes vary by factors, so means are geometric, and intervals are Student's and Welch's on the logarithms.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// The upper tail of a two-sided 95% interval.
const CONFIDENCE: f64 = 0.975;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    /// The 95% confidence interval, if there are enough measurements for one.
    pub interval: Option<(f64, f64)>,
}

impl Estimate {
    /// For a ratio: whether the interval includes 1.
    pub fn is_within_noise(&self) -> Option<bool> {
        self.interval.map(|(low, high)| (low..=high).contains(&1.0))
    }
}

/// The mean of the logarithms, its variance, and that variance's degrees of freedom.
fn log_mean(values: &[f64]) -> Option<(f64, f64, f64)> {
    let logs = (!values.is_empty() && values.iter().all(|&value| value > 0.0))
        .then(|| Vec::from_iter(values.iter().map(|value| value.ln())))?;
    Some(((&logs).mean(), (&logs).variance() / logs.len() as f64, logs.len() as f64 - 1.0))
}

fn estimate(log: f64, variance: f64, freedom: f64) -> Estimate {
    let quantile = if variance == 0.0 {
        Some(0.0)
    } else {
        StudentsT::new(0.0, 1.0, freedom).ok().map(|t| t.inverse_cdf(CONFIDENCE))
    };
    let margin = quantile.map(|quantile| quantile * variance.sqrt()).filter(|margin| margin.is_finite());
    Estimate { value: log.exp(), interval: margin.map(|margin| ((log - margin).exp(), (log + margin).exp())) }
}

/// If some values are zero, the arithmetic mean with no interval.
pub fn mean(values: &[f64]) -> Option<Estimate> {
    let geometric = log_mean(values).map(|(log, variance, freedom)| estimate(log, variance, freedom));
    geometric.or_else(|| (!values.is_empty()).then(|| Estimate { value: values.mean(), interval: None }))
}

pub fn ratio(values: &[f64], baseline: &[f64]) -> Option<Estimate> {
    let ((log, variance, freedom), (base_log, base_variance, base_freedom)) = (log_mean(values)?, log_mean(baseline)?);
    let both = variance + base_variance;
    Some(estimate(
        log - base_log,
        both,
        both.powi(2) / (variance.powi(2) / freedom + base_variance.powi(2) / base_freedom),
    ))
}

/// The smallest of the sorted values that at least this share of them does not exceed.
pub fn quantile(sorted: &[f64], share: f64) -> Option<f64> {
    sorted.get(((share * sorted.len() as f64).ceil() as usize).clamp(1, sorted.len().max(1)) - 1).copied()
}

pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values
}

/// The smallest share of any window of this length that is left to the program (Cheng and Blelloch, 2001).
/// `pauses` are the starts and lengths, in order, in a run of `total` seconds.
pub fn minimum_utilisation(pauses: &[(f64, f64)], total: f64, window: f64) -> f64 {
    let before = Vec::from_iter(pauses.iter().scan(0.0, |sum, pause| Some(std::mem::replace(sum, *sum + pause.1))));
    let paused_until = |time: f64| match pauses.partition_point(|pause| pause.0 <= time).checked_sub(1) {
        Some(index) => before[index] + pauses[index].1.min(time - pauses[index].0),
        None => 0.0,
    };
    // Some worst window begins with a pause, or else ends with the run.
    let starts = pauses.iter().map(|pause| pause.0.min(total - window).max(0.0));
    (1.0 - starts.map(|start| paused_until(start + window) - paused_until(start)).fold(0.0, f64::max) / window).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_logs(found: Option<Estimate>, expected: [f64; 3]) {
        let Some(Estimate { value, interval: Some((low, high)) }) = found else { panic!("{found:?}") };
        for (found, expected) in [low, value, high].into_iter().zip(expected) {
            assert!((found.ln() - expected).abs() < 1e-3, "{} is not {expected}", found.ln());
        }
    }

    fn exponentials(logs: &[f64]) -> Vec<f64> {
        logs.iter().map(|log| log.exp()).collect()
    }

    #[test]
    fn a_mean_has_the_interval_of_students_table() {
        // The variance is 2.5, and t is 2.776 for four degrees of freedom.
        assert_logs(mean(&exponentials(&[1.0, 2.0, 3.0, 4.0, 5.0])), [1.037, 3.0, 4.963]);
    }

    #[test]
    fn a_ratio_has_welchs_interval_for_students_sleep_data() {
        let first = exponentials(&[0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]);
        let second = exponentials(&[1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]);
        assert_logs(ratio(&first, &second), [-3.3655, -1.58, 0.2055]);
        assert_eq!(ratio(&first, &second).unwrap().is_within_noise(), Some(true));
    }

    #[test]
    fn one_measurement_has_no_interval_and_equal_ones_have_an_exact_one() {
        assert_eq!(ratio(&[2.0], &[1.0]).unwrap().interval, None);
        assert_eq!(ratio(&[4.0, 4.0], &[2.0, 2.0]).unwrap().is_within_noise(), Some(false));
        assert_eq!((mean(&[0.0, 3.0]).unwrap().value, ratio(&[0.0], &[1.0])), (1.5, None));
    }

    #[test]
    fn quantiles_are_by_nearest_rank() {
        let values = [15.0, 20.0, 35.0, 40.0, 50.0];
        assert_eq!(
            [0.0, 0.3, 0.4, 0.5, 1.0].map(|share| quantile(&values, share).unwrap()),
            [15.0, 20.0, 20.0, 35.0, 50.0]
        );
        assert_eq!(quantile(&[], 0.5), None);
    }

    #[test]
    fn utilisation_is_that_of_the_worst_window() {
        let pauses = [(1.0, 1.0), (5.0, 1.0), (7.0, 2.0)];
        assert_eq!(
            [2.0, 4.0, 8.0, 10.0].map(|window| minimum_utilisation(&pauses, 10.0, window)),
            [0.0, 0.25, 0.5, 0.6]
        );
    }
}
