package core

// RowsInMemory counts the partitions and paged triggers that are in memory.
func (s *State) RowsInMemory() (count int) {
	for j := range s.rows.owners.all() {
		count += j.rows.partitions.Len() + int(j.rows.triggers.size)
	}
	return count
}
