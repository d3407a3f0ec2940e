"""What is known of C and CUDA as languages."""
