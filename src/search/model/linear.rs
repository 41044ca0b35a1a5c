//! Ridge regression on the features and their products, solved exactly.

use nalgebra::{DMatrix, DVector};

use super::Predictor;

const PENALTY: f64 = 0.2;

/// With more features than this, the products would far outnumber the samples.
const MOST_MULTIPLIED: usize = 32;

pub fn train(rows: &DMatrix<f64>, targets: &DVector<f64>) -> Option<Predictor> {
    let terms = terms(rows);
    let penalty = DMatrix::from_diagonal_element(terms.ncols(), terms.ncols(), PENALTY);
    let normal = terms.transpose() * &terms + penalty;
    let weights = normal.cholesky()?.solve(&terms.tr_mul(targets));
    Some(Box::new(move |rows| self::terms(rows) * &weights))
}

fn terms(rows: &DMatrix<f64>) -> DMatrix<f64> {
    let mut columns = vec![DVector::repeat(rows.nrows(), 1.0)];
    for (at, column) in rows.column_iter().enumerate() {
        columns.push(column.into());
        if rows.ncols() <= MOST_MULTIPLIED {
            columns.push(column.component_mul(&column));
            // Mixed terms are many. Scaled down, they are the first that the penalty drops.
            let others = rows.column_iter().take(at);
            columns.extend(others.map(|other| column.component_mul(&other) / 4.0));
        }
    }
    DMatrix::from_columns(&columns)
}
