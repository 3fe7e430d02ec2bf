"""Operations and their steps."""
