//! A network with one hidden layer of sigmoid units, trained by gradient descent with momentum.

use fastrand::Rng;
use nalgebra::{DMatrix, DVector};

use super::Predictor;

const HIDDEN: usize = 20;
const STEPS: usize = 800;
const RATE: f64 = 0.1;
const MOMENTUM: f64 = 0.9;
const PENALTY: f64 = 0.005;

pub fn train(rows: &DMatrix<f64>, targets: &DVector<f64>, rng: &mut Rng) -> Predictor {
    let (inputs, count) = (with_bias(rows), rows.nrows() as f64);
    let transposed = inputs.transpose();
    let reach = 4.0 / (inputs.ncols() as f64).sqrt();
    let mut first = DMatrix::from_fn(inputs.ncols(), HIDDEN, |_, _| reach * (rng.f64() - 0.5));
    let mut second = DVector::zeros(HIDDEN);
    let (mut first_speed, mut second_speed) = (&first * 0.0, &second * 0.0);
    for _ in 0..STEPS {
        let hidden = (&inputs * &first).map(sigmoid);
        let errors = (&hidden * &second - targets) / count;
        let slopes = hidden.map(|unit| 0.25 - unit * unit);
        let blame = (&errors * second.transpose()).component_mul(&slopes);
        first_speed = first_speed * MOMENTUM - (&transposed * blame + &first * PENALTY) * RATE;
        second_speed =
            second_speed * MOMENTUM - (hidden.tr_mul(&errors) + &second * PENALTY) * RATE;
        first += &first_speed;
        second += &second_speed;
    }
    Box::new(move |rows| (with_bias(rows) * &first).map(sigmoid) * &second)
}

fn with_bias(rows: &DMatrix<f64>) -> DMatrix<f64> {
    rows.clone().insert_column(0, 1.0)
}

/// Centred on zero, as the targets are.
fn sigmoid(input: f64) -> f64 {
    1.0 / (1.0 + (-input).exp()) - 0.5
}
