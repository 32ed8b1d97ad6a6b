"""The places that batches are synced through: a folder, an S3 bucket or a relay."""
