//! Brings an image within the limits that all providers accept.

use std::io::Cursor;

use bytes::Bytes;
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};

/// Anthropic's limit for a request with many images. Providers scale larger ones down in any case.
const MAX_EDGE: u32 = 2000;
/// Anthropic's limit of 5 MB, before base64.
const MAX_BYTES: usize = 3_750_000;
/// A small file can declare a huge picture.
const MAX_DECODED_BYTES: u64 = 256 << 20;
const JPEG_QUALITY: u8 = 80;

/// An image in a format that providers take.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub media_type: &'static str,
    pub bytes: Bytes,
}

impl Image {
    /// `bytes` as they are if they are within the limits, and otherwise scaled down. `None` if they
    /// are no PNG, JPEG, GIF or WebP image, or too large to decode. This can take seconds.
    pub fn fit(bytes: Bytes) -> Option<Self> {
        // By content, since a provider refuses an image whose type is misstated.
        let mut reader = ImageReader::new(Cursor::new(bytes.clone())).with_guessed_format().ok()?;
        let format = reader.format()?;
        let mut limits = Limits::default();
        limits.max_alloc = Some(MAX_DECODED_BYTES);
        reader.limits(limits);
        let mut decoder = reader.into_decoder().ok().filter(|decoder| decoder.total_bytes() <= MAX_DECODED_BYTES)?;
        let (width, height) = decoder.dimensions();
        let edge = width.max(height);
        if edge <= MAX_EDGE && bytes.len() <= MAX_BYTES {
            return Some(Self { media_type: format.to_mime_type(), bytes });
        }
        let orientation = decoder.orientation().ok()?;
        let mut scaled = DynamicImage::from_decoder(decoder).ok()?.thumbnail(edge.min(MAX_EDGE), edge.min(MAX_EDGE));
        // The new file has no EXIF data to say which way is up.
        scaled.apply_orientation(orientation);
        // PNG keeps the text of a screenshot sharp.
        (format != ImageFormat::Jpeg).then(|| Self::png(&scaled)).flatten().or_else(|| Self::jpeg(&scaled))
    }

    fn png(picture: &DynamicImage) -> Option<Self> {
        let mut file = Cursor::new(Vec::new());
        picture.write_to(&mut file, ImageFormat::Png).ok()?;
        Self::within_limit(ImageFormat::Png, file.into_inner())
    }

    fn jpeg(picture: &DynamicImage) -> Option<Self> {
        let mut file = Vec::new();
        picture.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY)).ok()?;
        Self::within_limit(ImageFormat::Jpeg, file)
    }

    fn within_limit(format: ImageFormat, file: Vec<u8>) -> Option<Self> {
        (file.len() <= MAX_BYTES).then(|| Self { media_type: format.to_mime_type(), bytes: file.into() })
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn picture(width: u32, height: u32, format: ImageFormat) -> Bytes {
        let mut file = Cursor::new(Vec::new());
        DynamicImage::new_rgb8(width, height).write_to(&mut file, format).unwrap();
        file.into_inner().into()
    }

    fn size(image: &Image) -> (u32, u32) {
        ImageReader::new(Cursor::new(&image.bytes)).with_guessed_format().unwrap().into_dimensions().unwrap()
    }

    #[test]
    fn a_large_image_is_scaled_and_a_small_one_keeps_its_bytes() {
        let wide = Image::fit(picture(9000, 90, ImageFormat::Png)).unwrap();
        assert_eq!((wide.media_type, size(&wide)), ("image/png", (2000, 20)));
        let small = picture(30, 20, ImageFormat::Gif);
        assert_eq!(Image::fit(small.clone()), Some(Image { media_type: "image/gif", bytes: small }));
    }

    #[test]
    fn a_photo_that_was_taken_upright_stays_upright() {
        let photo = picture(2400, 24, ImageFormat::Jpeg);
        let turned_right = b"\xFF\xE1\0\x22Exif\0\0MM\0\x2A\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
        let scaled = Image::fit([&photo[..2], turned_right, &photo[2..]].concat().into()).unwrap();
        assert_eq!((scaled.media_type, size(&scaled)), ("image/jpeg", (20, 2000)));
    }

    #[test]
    fn what_is_no_image_or_declares_a_huge_one_is_refused() {
        let mut huge = picture(1, 1, ImageFormat::Png).to_vec();
        huge[16..24].copy_from_slice(&[60_000u32.to_be_bytes(); 2].concat());
        let checksum = crc32fast::hash(&huge[12..29]);
        huge[29..33].copy_from_slice(&checksum.to_be_bytes());
        for bytes in [huge, b"\x89PNG\r\n\x1a\nbroken".to_vec(), b"<svg/>".to_vec()] {
            assert_eq!(Image::fit(bytes.into()), None);
        }
    }
}
