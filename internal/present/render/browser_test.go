package render

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// browser drives headless Chromium by the DevTools protocol, over the pipes that Chromium offers for it. The few
// commands that the tests need do not justify a driver in go.mod.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	id       int
	// complaints are the console's messages, uncaught exceptions, and requests for anything but the page.
	complaints []string
}

type params map[string]any

func chromiumCommand(t *testing.T) []string {
	for _, name := range []string{os.Getenv("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		// No name resolves, and where the system allows it there is no network at all.
		command := []string{
			path, "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--log-level=3", "--remote-debugging-pipe",
			"--window-size=1280,900",
			"--disable-background-networking", "--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
			"--user-data-dir=" + t.TempDir(),
		}
		if exec.Command("unshare", "--net", "true").Run() == nil {
			command = slices.Concat([]string{"unshare", "--net"}, command)
		}
		return command
	}
	const problem = "the page is tested in Chromium: install it, or set CHROMIUM to its path"
	if os.Getenv("CI") == "true" {
		t.Fatal(problem)
	}
	t.Skip(problem)
	return nil
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	command := chromiumCommand(t)
	theirIn, commands, inErr := os.Pipe()
	replies, theirOut, outErr := os.Pipe()
	if inErr != nil || outErr != nil {
		t.Fatal(inErr, outErr)
	}
	var stderr strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "DBUS_SYSTEM_BUS_ADDRESS=disabled:", "DBUS_SESSION_BUS_ADDRESS=disabled:")
	// Waiting for the end of stderr also waits for the helper processes, which write to the profile until they exit.
	cmd.ExtraFiles, cmd.Stderr, cmd.WaitDelay = []*os.File{theirIn, theirOut}, &stderr, 30*time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() {
		// Chromium exits when its pipe closes.
		commands.Close()
		defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		if err := cmd.Wait(); t.Failed() {
			t.Logf("Chromium ended with %v:\n%s", err, &stderr)
		}
		replies.Close()
	})

	b := &browser{t: t, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	var ids struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &ids)
	b.call("Target.attachToTarget", params{"targetId": ids.TargetID, "flatten": true}, &ids)
	b.session = ids.SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil, nil)
	}
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	return b
}

func (b *browser) call(method string, args params, result any) {
	b.t.Helper()
	b.id++
	request := must(json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.id, b.session, method, args}))
	must(b.commands.Write(append(request, 0)))
	for {
		_ = b.replies.SetReadDeadline(time.Now().Add(2 * time.Minute))
		raw, err := b.reader.ReadBytes(0)
		if err != nil {
			b.t.Fatalf("%s: %v", method, err)
		}
		var reply struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		if err := json.Unmarshal(raw[:len(raw)-1], &reply); err != nil || reply.Error != nil {
			b.t.Fatalf("%s: %s", method, raw)
		}
		if slices.Contains([]string{"Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Log.entryAdded"}, reply.Method) ||
			reply.Method == "Network.requestWillBeSent" && !strings.Contains(string(reply.Params), `"type":"Document"`) {
			b.complaints = append(b.complaints, string(raw))
		}
		if reply.ID != b.id {
			continue
		}
		if result != nil {
			if err := json.Unmarshal(reply.Result, result); err != nil {
				b.t.Fatalf("%s: %v in %s", method, err, raw)
			}
		}
		return
	}
}

func (b *browser) open(page string) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "page.html")
	if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
		b.t.Fatal(err)
	}
	b.call("Page.navigate", params{"url": "file://" + path}, nil)
	b.expect(fmt.Sprintf(`document.readyState == "complete" && location.pathname == %q`, path), "true")
}

// eval gives the value of an expression as a string. In it, $ and $$ find elements.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result struct{ Value, Description string }
	}
	const script = `{ const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)]; String(%s) }`
	b.call("Runtime.evaluate", params{"expression": fmt.Sprintf(script, expression)}, &reply)
	return reply.Result.Value + reply.Result.Description
}

// expect waits until an expression has a value.
func (b *browser) expect(expression, want string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		got := b.eval(expression)
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s is %q, want %q; the console has %q", expression, got, want, b.complaints)
		}
	}
}

// point scrolls to an element, and gives the place at a share of its width.
func (b *browser) point(selector string, share float64) (x, y float64) {
	b.t.Helper()
	place := b.eval(fmt.Sprintf(`[$(%[1]q).scrollIntoView({block: "center"})] &&
		((box) => [box.x + box.width * %[2]f, box.y + box.height / 2])($(%[1]q).getBoundingClientRect())`, selector, share))
	if _, err := fmt.Sscanf(place, "%f,%f", &x, &y); err != nil {
		b.t.Fatalf("%s: %s", selector, place)
	}
	// The scroll event comes with the next frame.
	b.call("Runtime.evaluate", params{"expression": "new Promise(requestAnimationFrame)", "awaitPromise": true}, nil)
	return x, y
}

func (b *browser) mouse(event string, x, y float64, button string) {
	b.t.Helper()
	b.call("Input.dispatchMouseEvent", params{"type": event, "x": x, "y": y, "button": button, "clickCount": 1}, nil)
}

func (b *browser) hover(selector string) {
	b.t.Helper()
	x, y := b.point(selector, 0.5)
	b.mouse("mouseMoved", x, y, "none")
}

func (b *browser) click(selector string) { b.t.Helper(); b.drag(selector, 0.5, 0.5) }

func (b *browser) drag(selector string, from, to float64) {
	b.t.Helper()
	x1, _ := b.point(selector, from)
	x2, y := b.point(selector, to)
	b.mouse("mousePressed", x1, y, "left")
	b.mouse("mouseMoved", x2, y, "left")
	b.mouse("mouseReleased", x2, y, "left")
}

func (b *browser) press(key string, code int) {
	b.t.Helper()
	for _, event := range []string{"keyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", params{"type": event, "key": key, "windowsVirtualKeyCode": code}, nil)
	}
}
