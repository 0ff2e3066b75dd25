//! The ground plane, in `f32` arithmetic that gives the same bits on every target.

use core::ops::{Add, Mul, Sub};

use crate::float::{self, half, is_smaller};

/// A position in metres or a velocity in metres a second. For GPS, X is east and Z is north.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Vector {
    /// East, or a simulator's X.
    pub x: f32,
    /// North, or a simulator's Z.
    pub z: f32,
}

impl Vector {
    /// The origin, or standing still.
    pub const ZERO: Self = Self::new(0.0, 0.0);

    /// A vector from its parts.
    pub const fn new(x: f32, z: f32) -> Self {
        Self { x, z }
    }

    /// The unit vector of a heading, in degrees clockwise from north, or from +Z towards +X.
    pub const fn towards(degrees: f32) -> Self {
        // `libm::sincosf` works in f64, which costs a Cortex-M4F 7 kB. These series are good to 1e-7.
        let quarter_turns = (degrees * (1.0 / 90.0) + 0.5_f32.copysign(degrees)) as i32;
        let angle = (degrees - quarter_turns as f32 * 90.0) * (core::f32::consts::PI / 180.0);
        let square = angle * angle;
        const fn series(square: f32, [a, b, c, d]: [f32; 4]) -> f32 {
            1.0 + square * (a + square * (b + square * (c + square * d)))
        }
        let sin = angle * series(square, [-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
        let cos = series(square, [-0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0]);
        match quarter_turns & 3 {
            0 => Self::new(sin, cos),
            1 => Self::new(cos, -sin),
            2 => Self::new(-sin, -cos),
            _ => Self::new(-cos, sin),
        }
    }

    /// The dot product.
    pub fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.z * other.z
    }

    /// How far `other` points to the right of this vector, times both lengths.
    pub fn cross(self, other: Self) -> f32 {
        self.z * other.x - self.x * other.z
    }

    /// The length times itself, which needs no square root.
    pub fn length_squared(self) -> f32 {
        self.dot(self)
    }

    /// The length.
    #[inline(never)] // One copy saves a small logger hundreds of bytes.
    pub fn length(self) -> f32 {
        /// Halving a float's bits halves its exponent's bias too. This puts it back, less what evens out the error.
        const GUESS_BIAS: u32 = 0x1FBD_1DF5;
        const ROUNDS: u32 = 3;

        // Newton's method from a guess made of the exponent: a tenth of the code of `libm::sqrtf`, and within 1e-7.
        let squared = self.length_squared();
        if !squared.is_normal() {
            return squared;
        }
        let mut root = f32::from_bits((squared.to_bits() >> 1) + GUESS_BIAS);
        for _ in 0..ROUNDS {
            root = half(root + squared / root);
        }
        root
    }

    /// A quick test that is true only of a vector shorter than `length`. It spares the full one where floats are soft.
    pub(crate) fn is_surely_within(self, length: f32) -> bool {
        // Half the side of a square that fits in the circle.
        let side = 0.7 * length;
        float::IS_SOFT && is_smaller(self.x, side) && is_smaller(self.z, side)
    }

    /// Whether both parts are numbers.
    pub fn is_finite(self) -> bool {
        self.x.is_finite() && self.z.is_finite()
    }
}

impl Add for Vector {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.z + other.z)
    }
}

impl Sub for Vector {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.z - other.z)
    }
}

impl Mul<f32> for Vector {
    type Output = Self;
    fn mul(self, factor: f32) -> Self {
        Self::new(self.x * factor, self.z * factor)
    }
}
