//! Sizes relative to a view, and dynamic resolution.

/// The size that a camera renders at now, and the largest that it may render at.
///
/// Images are made at the largest size, so a change of scale needs no new plan and no new memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    max_size: [u32; 2],
    size: [u32; 2],
}

impl View {
    /// A view at its full size.
    pub fn new(max_size: impl Into<[u32; 2]>) -> Self {
        let max_size = max_size.into();
        Self { max_size, size: max_size }
    }

    /// The same view rendering at this fraction of its largest size: at least a pixel, and at most all.
    pub fn scaled(self, scale: f32) -> Self {
        Self { size: self.max_size.map(|max| ((max as f32 * scale).round() as u32).max(1).min(max)), ..self }
    }

    /// A view with both sizes divided by `divisor`, rounding up, as for a half-resolution effect.
    ///
    /// ```
    /// let half = framewright_vulkano::View::new([1001, 500]).scaled(0.5).divided(2);
    /// assert_eq!((half.max_size(), half.size()), ([501, 250], [251, 125]));
    /// ```
    pub fn divided(self, divisor: u32) -> Self {
        let divide = |size: [u32; 2]| size.map(|side| side.div_ceil(divisor.max(1)));
        Self { max_size: divide(self.max_size), size: divide(self.size) }
    }

    /// The size that it renders at now.
    pub fn size(self) -> [u32; 2] {
        self.size
    }

    /// The size of its images.
    pub fn max_size(self) -> [u32; 2] {
        self.max_size
    }
}
