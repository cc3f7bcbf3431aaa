"""From epigenomic tracks to promoter scores, readable trees and regulatory classes."""
