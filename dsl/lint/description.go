package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// lossWords are the starts of words that tell of a loss, folded.
var lossWords = strings.Fields(`
	overwrit delet remov replac eras destr discard drop truncat reset revert wipe wiping purg prun clear
	irrevers permanent undo modif chang rewrit reformat edit updat move moving renam kill terminat
	überschreib lösch entfern ersetz änder écras supprim remplac sobrescri elimin borra reemplaz apaga exclu substitu
	sovrascri cancella удал перезапис замен измен`)

// unspacedLossWords are looked for anywhere, since their languages do not set words apart.
var unspacedLossWords = strings.Fields("上書 削除 消去 置換 変更 破棄 覆盖 覆蓋 删除 刪除 替换 修改 삭제 덮어 변경")

var (
	negation = regexp.MustCompile(`^(?:never|not|no|without|nothing|\pL+n['’]t)$`)
	clause   = regexp.MustCompile(`[^.,;:!?]+`)
	wordLike = regexp.MustCompile(`[\pL'’]+`)
)

// checkDescription trusts a built-in's own description.
func checkDescription(b *build, t *liveTool) {
	destroys := slices.ContainsFunc(t.grants, func(g policy.Grant) bool { return t.Annotations(g).Destructive })
	if destroys && t.Description != "" && !warns(t.Description) {
		changes := func(root string) bool { return b.probe.changes(t, root) }
		b.reportIf(t.Opaque() || slices.ContainsFunc(t.Roots, changes), "tool."+t.Name+".description",
			"Tool %q can overwrite or delete, and its description has no word for that which lint knows.", t.Name)
	}
}

// warns does not count a word that a negation goes before, as in "never deletes".
func warns(description string) bool {
	description = policy.Fold(description)
	for _, part := range clause.FindAllString(description, -1) {
		words := wordLike.FindAllString(part, -1)
		for i, word := range words {
			warning := slices.ContainsFunc(lossWords, func(start string) bool { return strings.HasPrefix(word, start) })
			if warning && (strings.HasPrefix(word, "undo") || !slices.ContainsFunc(words[max(0, i-3):i], negation.MatchString)) {
				return true
			}
		}
	}
	return slices.ContainsFunc(unspacedLossWords, func(word string) bool { return strings.Contains(description, word) })
}
